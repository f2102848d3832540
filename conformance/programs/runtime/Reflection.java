import static support.Check.*;

import java.io.*;
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;

public class Reflection {
    @Retention(RetentionPolicy.RUNTIME) @Target({ElementType.TYPE, ElementType.METHOD, ElementType.PARAMETER, ElementType.TYPE_USE, ElementType.RECORD_COMPONENT})
    @interface Mark { long value() default 5; }
    sealed interface Shape permits Point, Colour {}
    @Mark(1) record Point(@Mark(2) int x, List<@Mark(3) String> names) implements Shape, Serializable {}
    enum Colour implements Shape { RED }
    static class Plain { int reset = 4; }
    static class Saved extends Plain implements Serializable { final long[] data = {1}; transient int lost = 2; }
    @Mark static <T extends Number> double widen(@Mark(4) long a, double b, T c) throws IOException { return a / (int) b; }

    static Object roundTrip(Object value) throws Exception {
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) { out.writeObject(value); }
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    static Object sorted(Object[] members) { return Arrays.stream(members).map(String::valueOf).sorted().toList(); }

    public static void main(String[] args) throws Exception {
        class Local {}
        for (Class<?> c : new Class<?>[] {Point.class, Shape.class, Colour.class, Local.class, new Plain() {}.getClass(), Saved[][].class, int.class, void.class}) {
            print(c.getName(), c.getModifiers(), c.getSimpleName(), c.getSuperclass(), c.getInterfaces(), c.getComponentType(), c.getDeclaringClass(), c.getEnclosingMethod(),
                c.getNestHost(), c.isRecord(), c.getPermittedSubclasses(), c.getRecordComponents(), c.getAnnotations(), c.getModule().getName());
            print("members", c.getDeclaredFields(), sorted(c.getDeclaredMethods()), sorted(c.getDeclaredConstructors()));
        }
        print("nest", sorted(Point.class.getNestMembers()), sorted(Reflection.class.getDeclaredClasses()));
        Method widen = Reflection.class.getDeclaredMethod("widen", long.class, double.class, Number.class);
        print("method", widen.toGenericString(), widen.getAnnotations(), widen.getParameterAnnotations(), Point.class.getDeclaredConstructors()[0].getParameters());
        print("type annotations", Point.class.getRecordComponents()[1].getAnnotatedType(), Mark.class.getMethod("value").getDefaultValue());
        for (String accessor : List.of("native", "generated")) {
            show(accessor + " widening", () -> widen.invoke(null, 'a', 2f, null)); show("narrowing", () -> widen.invoke(null, 1.0, 2, null));
            show("too few", () -> widen.invoke(null, 1)); show("wrong class", () -> widen.invoke(null, 1, 2, "")); show("throws", () -> widen.invoke(null, 1, 0, 1));
            hot("hot", i -> (long) (double) widen.invoke(null, i, 3, i));
        }
        attempt("record fields are final", () -> { Field x = Point.class.getDeclaredField("x"); x.setAccessible(true); x.set(new Point(1, null), 2); });
        attempt("closed module", () -> String.class.getDeclaredField("value").setAccessible(true));
        show("array", () -> { Object a = Array.newInstance(long.class, 2, 1); Array.setChar(Array.get(a, 1), 0, 'a'); return a; });
        show("array narrowing", () -> Array.getInt(new long[1], 0)); show("void array", () -> Array.newInstance(void.class, 1));
        for (String name : List.of("[[I", "[LReflection;", "java/lang/String", "[V", "int", "")) show("forName " + name, () -> Class.forName(name));
        Runnable proxy = (Runnable) Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (p, m, a) -> { if (m.getName().equals("run")) throw new IOException(); return m.getName(); });
        show("proxy", proxy::toString); attempt("undeclared", proxy::run);
        show("serialized record", () -> roundTrip(new Point(3, List.of("a"))).equals(new Point(3, List.of("a"))));
        show("serialized class", () -> { Saved s = (Saved) roundTrip(new Saved()); return new Object[] {s.data, s.lost, s.reset}; });
        show("serialized lambda", () -> ((Value) roundTrip((Value & Serializable) () -> args.length)).get());
    }
}
