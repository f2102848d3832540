// jdk: 21
// flags: --enable-preview --enable-native-access=ALL-UNNAMED
// native: upcalls.c
import static java.lang.foreign.FunctionDescriptor.*;
import static java.lang.foreign.MemoryLayout.structLayout;
import static java.lang.foreign.ValueLayout.*;
import static support.Check.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.*;

/** C calls Java: with every kind of value, from any thread, and until an exception ends the process. */
public class Upcalls {
    static { System.loadLibrary("upcalls"); }

    static native int fromJni(long function, int n);

    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.global();
    static final FunctionDescriptor UNARY = of(JAVA_INT, JAVA_INT);
    static final MethodHandle REPEAT = link("repeat", of(JAVA_DOUBLE, ADDRESS, JAVA_INT));

    static MethodHandle link(String name, FunctionDescriptor type) {
        return LINKER.downcallHandle(SymbolLookup.loaderLookup().find(name).get(), type);
    }

    static MemorySegment unary(Arena arena, IntUnaryOperator body) throws Throwable {
        return LINKER.upcallStub(MethodHandles.lookup().bind(body, "applyAsInt", UNARY.toMethodType()), UNARY, arena);
    }

    static MemorySegment generic(FunctionDescriptor type, Function<Object[], Object> body) throws Throwable {
        MethodHandle apply = MethodHandles.lookup().findVirtual(Function.class, "apply", MethodType.genericMethodType(1)).bindTo(body);
        return LINKER.upcallStub(apply.asCollector(Object[].class, type.argumentLayouts().size()).asType(type.toMethodType()), type, ARENA);
    }

    static void values() throws Throwable {
        FunctionDescriptor many = of(JAVA_FLOAT, JAVA_BYTE, JAVA_FLOAT, JAVA_CHAR, JAVA_DOUBLE, JAVA_BOOLEAN, JAVA_LONG,
            JAVA_INT, JAVA_INT, JAVA_INT, JAVA_SHORT, JAVA_INT, JAVA_FLOAT);
        for (int i = 0; i < 6; i++) many = many.appendArgumentLayouts(JAVA_DOUBLE, JAVA_FLOAT);
        print("result", link("call_many", of(JAVA_FLOAT, ADDRESS)).invoke(generic(many, given -> {
            given[2] = (int) (char) given[2];
            print("many", given);
            return -0.75f;
        })));
        for (var struct : new TreeMap<>(Map.of(
                "pair", structLayout(JAVA_LONG, JAVA_LONG),
                "blend", structLayout(JAVA_DOUBLE, JAVA_INT, JAVA_INT),
                "quad", structLayout(JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT),
                "large", structLayout(JAVA_LONG, JAVA_DOUBLE, JAVA_LONG, JAVA_LONG, JAVA_LONG))).entrySet()) {
            StructLayout layout = struct.getValue();
            MemorySegment value = ARENA.allocate(layout);
            for (int i = 0; i < value.byteSize(); i++) value.set(JAVA_BYTE, i, (byte) (i + 8));
            link("relay_" + struct.getKey(), ofVoid(ADDRESS, ADDRESS)).invoke(generic(of(layout, JAVA_INT, layout), given -> {
                MemorySegment result = ARENA.allocate(layout), argument = (MemorySegment) given[1];
                for (int i = 0; i < result.byteSize(); i++) result.set(JAVA_BYTE, i, (byte) (argument.get(JAVA_BYTE, i) + (int) given[0]));
                return result;
            }), value);
            print(struct.getKey(), value.toArray(JAVA_BYTE));
        }
    }

    /** Each stub's values pass through the other's. */
    static void randomSignatures() throws Throwable {
        Random random = new Random(1);
        ValueLayout[] layouts = {JAVA_INT, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE};
        for (int round = 0; round < 12; round++) {
            int[] kinds = random.ints(1 + 5 * round, 0, 4).toArray();
            Object[] sent = Arrays.stream(kinds).mapToObj(kind ->
                new Object[] {random.nextInt(), random.nextLong(), random.nextFloat(), random.nextDouble()}[kind]).toArray();
            int last = kinds.length - 1;
            FunctionDescriptor type = of(layouts[kinds[last]], Arrays.stream(kinds).mapToObj(kind -> layouts[kind]).toArray(MemoryLayout[]::new));
            boolean[] arrived = {false};
            MemorySegment stub = generic(type, given -> { arrived[0] = Arrays.equals(given, sent); return given[last]; });
            print("round trip", kinds.length, LINKER.downcallHandle(stub, type).invokeWithArguments(sent).equals(sent[last]), arrived[0]);
        }
    }

    static int descend(int depth) {
        try {
            if (depth > 0) return 1 + (int) link("call_kept", UNARY).invokeExact(depth - 1);
        } catch (Throwable thrown) {
            throw new AssertionError(thrown);
        }
        System.gc();
        return 100 * (int) StackWalker.getInstance().walk(frames -> frames.filter(frame -> frame.getMethodName().equals("descend")).count()).longValue();
    }

    static void callers() throws Throwable {
        print("hot", (double) REPEAT.invokeExact(unary(ARENA, i -> { sink = new int[i & 63]; return -i; }), HOT));
        print("from JNI", fromJni(unary(ARENA, i -> { System.gc(); return i + 1; }).address(), 4));
        link("keep", ofVoid(ADDRESS)).invoke(unary(ARENA, Upcalls::descend));
        print("nested", descend(5));

        MemorySegment sleepy = unary(ARENA, i -> { LockSupport.parkNanos(100_000); return Thread.currentThread().isVirtual() ? i : 0; });
        Thread.startVirtualThread(() -> show("in a virtual thread", () -> REPEAT.invoke(sleepy, 20))).join();

        Set<Thread> seen = ConcurrentHashMap.newKeySet();
        MemorySegment note = unary(ARENA, i -> { seen.add(Thread.currentThread()); churn(2); return i; });
        print("new threads", link("on_threads", of(JAVA_LONG, ADDRESS, JAVA_INT)).invoke(note, 3), seen.size(),
            seen.stream().allMatch(Thread::isDaemon), seen.stream().noneMatch(Thread::isAlive));
    }

    static void freeing() throws Throwable {
        for (int round = 0; round < 300; round++) {
            int addend = round;
            try (Arena arena = Arena.ofConfined()) {
                if (fromJni(unary(arena, i -> i + addend).address(), 1) != round + 1) print("a stale stub", round);
            }
        }
        Arena arena = Arena.ofConfined();
        int[] captured = {5};
        WeakReference<Object> weak = new WeakReference<>(captured);
        MemorySegment stub = unary(arena, adding(captured));
        captured = null;
        System.gc();
        print("kept by its stub", weak.get() != null, fromJni(stub.address(), 1));
        arena.close();
        print("freed", afterCollections(() -> weak.get() == null));
        attempt("a freed stub", () -> REPEAT.invoke(stub, 1));
    }

    static IntUnaryOperator adding(int[] addend) { return i -> i + addend[0]; }

    public static void main(String[] arguments) throws Throwable {
        values();
        randomSignatures();
        callers();
        freeing();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> print("the process exits")));
        REPEAT.invoke(unary(ARENA, i -> { throw new IllegalStateException("uncaught"); }), 1);
        print("not reached");
    }
}
