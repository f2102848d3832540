// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.*;

public class Handles {
    private long total;
    private static double scale(long a, float b) { return a * b; }
    public String toString() { return "overridden"; }
    static class Template implements Value {
        public Object get() { return List.of(scale(2, 3), new Template().getClass() == getClass(), getClass().isHidden(), new Error().getStackTrace()[0].getMethodName()); }
    }

    /** As a hidden class, it passes itself off as the ordinary class of its name. */
    static class Impostor implements Value {
        static Object take(Impostor ordinary) { return ordinary; }
        public Object get() { return take(this); }
    }

    public static void main(String[] args) throws Throwable {
        Lookup lookup = lookup();
        MethodHandle scale = lookup.findStatic(Handles.class, "scale", methodType(double.class, long.class, float.class));
        MethodHandle size = lookup.findVirtual(Collection.class, "size", methodType(int.class));
        Handles self = (Handles) lookup.findConstructor(Handles.class, methodType(void.class)).invokeExact();
        hot("exact", i -> (long) (double) scale.invokeExact((long) i, 1.5f)); hot("converted", i -> (int) size.invoke(List.of(i, i)));
        show("proxy", () -> MethodHandleProxies.asInterfaceInstance(java.util.function.ToIntFunction.class, size).applyAsInt(List.of(1, 2)));
        show("wrong type", () -> (int) scale.invokeExact(1, 2)); show("null receiver", () -> size.invoke(null));
        show("virtual", () -> lookup.findVirtual(Object.class, "toString", methodType(String.class)).invoke(self));
        show("special", () -> lookup.findSpecial(Object.class, "toString", methodType(String.class), Handles.class).invoke(self).toString().startsWith("Handles@"));
        show("fields", () -> { lookup.findSetter(Handles.class, "total", long.class).invoke(self, 9); return lookup.findVarHandle(Handles.class, "total", long.class).getAndAdd(self, 1L) + " " + self.total; });
        show("no method", () -> lookup.findStatic(Handles.class, "absent", methodType(void.class))); show("no field", () -> lookup.findGetter(Handles.class, "total", int.class));
        show("no access", () -> publicLookup().findStatic(Handles.class, "scale", scale.type()));
        show("revealed", () -> lookup.revealDirect(size)); show("reflected", () -> reflectAs(java.lang.reflect.Method.class, scale));
        show("spread", () -> scale.asSpreader(Object[].class, 2).invoke(new Object[] {4, 0.5f}));
        show("caught", () -> catchException(throwException(int.class, Error.class), Error.class, dropArguments(constant(int.class, 7), 0, Error.class)).invoke(new Error()));
        SwitchPoint point = new SwitchPoint();
        MethodHandle guarded = point.guardWithTest(constant(int.class, 1), constant(int.class, 2));
        hot("switch point", i -> { if (i == HOT - 5) SwitchPoint.invalidateAll(new SwitchPoint[] {point}); return (int) guarded.invokeExact(); });
        Class<?> hidden = lookup.defineHiddenClass(support.Forge.bytesOf("Handles$Template"), true, Lookup.ClassOption.NESTMATE).lookupClass();
        show("hidden class", () -> ((Value) hidden.getDeclaredConstructor().newInstance()).get());
        show("not its namesake", () -> lookup.defineHiddenClass(support.Forge.bytesOf("Handles$Impostor"), true) != null);
        print("its nest", hidden.getNestHost()); show("its name", () -> Class.forName(hidden.getName()));
        print("concatenation", "" + 1 + 'c' + args.length + self.total + 0.1f * args.length + null + self);
    }
}
