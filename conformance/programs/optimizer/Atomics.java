// flags: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
// variant: -Xjit:disableCASInlining
// variant: -Xjit:disableCAEInlining
// variant: -Xjit:disableCASInlining,disableCAEInlining
import static support.Check.*;

import java.lang.invoke.*;
import java.util.*;
import jdk.internal.misc.Unsafe;

/** Compare-and-set and compare-and-exchange through Unsafe, and VarHandle in every mode. */
public class Atomics {
    static final Unsafe U = Unsafe.getUnsafe();
    static final long I = U.objectFieldOffset(Atomics.class, "i"), L = U.objectFieldOffset(Atomics.class, "l"),
        F = U.objectFieldOffset(Atomics.class, "f"), R = U.objectFieldOffset(Atomics.class, "r");
    int i; long l; float f; Object r; static int shared;

    static void example(String label, Value value) { show(label, () -> { for (int n = 0; n < 3000; n++) value.get(); return value.get(); }); }

    public static void main(String[] args) throws Exception {
        Atomics a = new Atomics();
        var field = Atomics.class.getDeclaredField("shared");
        String x = "x";
        example("CAS int", () -> { a.i = 5; return List.of(U.compareAndSetInt(a, I, 4, 9), a.i, U.compareAndSetInt(a, I, 5, 9), a.i); });
        example("CAE int", () -> { a.i = -1; return List.of((long) U.compareAndExchangeInt(a, I, 0, 7), U.compareAndExchangeInt(a, I, -1, 5), U.compareAndExchangeInt(a, I, 5, 9), a.i); });
        example("CAE static", () -> { shared = 3; return List.of(U.compareAndExchangeInt(U.staticFieldBase(field), U.staticFieldOffset(field), 3, 4), shared); });
        example("CAE long", () -> { a.l = 0x100000005L; return List.of(U.compareAndExchangeLong(a, L, 5, 9), a.l); });
        example("CAE reference", () -> { a.r = null; return Arrays.asList(U.compareAndExchangeReference(a, R, null, x), U.compareAndExchangeReference(a, R, new String(x), null), a.r); });
        example("CAS float", () -> { a.f = -0f; boolean zero = U.compareAndSetFloat(a, F, 0f, 1); a.f = Float.NaN; return List.of(zero, U.compareAndSetFloat(a, F, Float.NaN, 1), a.f); });
        example("CAE byte", () -> { a.i = 0x44338011; return List.of(U.compareAndExchangeByte(a, I + 1, (byte) -128, (byte) 127), a.i); });
        example("CAE char", () -> { a.i = 0xffff1111; return List.of((int) U.compareAndExchangeChar(a, I + 2, '\uffff', '\1'), a.i); });
        example("CAE short across words", () -> U.compareAndExchangeShort(a, I + 3, (short) 0, (short) 1));
        example("native memory", () -> { long p = U.allocateMemory(16); U.setMemory(p, 16, (byte) 0); U.compareAndSetLong(null, p, 0, -2); U.copyMemory(p, p + 8, 8); long v = U.getLong(p + 8); U.freeMemory(p); return v; });
        System.gc();
        hot("CAE has a write barrier", n -> { sink = new int[200]; return U.compareAndExchangeReference(a, R, a.r, "v" + n).hashCode(); });
        a.l = 0;
        inParallel(4, () -> { for (int n = 0; n < HOT; n++) U.getAndAddLong(a, L, 3); });
        print("contended", a.l);
        for (Object array : new Object[] {new byte[1], new int[1], new long[1], new double[1], new Object[1]}) {
            VarHandle handle = MethodHandles.arrayElementVarHandle(array.getClass());
            for (var mode : VarHandle.AccessMode.values()) show(handle.varType() + " " + mode, () -> {
                handle.set(array, 0, (byte) 6);
                MethodHandle access = handle.toMethodHandle(mode);
                var arguments = List.of(array, 0, (byte) (access.type().parameterCount() == 4 ? 6 : 3), (byte) 9).subList(0, access.type().parameterCount());
                Object result;
                do result = access.invokeWithArguments(arguments); while (mode.name().startsWith("WEAK") && result.equals(false));
                return result + " " + handle.get(array, 0);
            });
        }
    }
}
