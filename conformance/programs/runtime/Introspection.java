// flags: --add-exports=java.base/jdk.internal.access=ALL-UNNAMED --add-exports=java.base/jdk.internal.reflect=ALL-UNNAMED --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED -ea -esa
import static java.lang.invoke.MethodType.methodType;
import static support.Check.*;

import java.lang.invoke.*;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.*;
import java.util.zip.*;
import jdk.internal.access.SharedSecrets;
import jdk.internal.misc.Unsafe;
import jdk.internal.reflect.ConstantPool;

/** The corners of the natives behind classes, arrays, stacks and Unsafe, with the library's assertions on. */
public class Introspection {
    interface Shape {
        default String kind() { return "shape"; }
        int sides();
        private int secret() { return 3; }
    }
    static abstract class Partial implements Shape {}
    static final class Square extends Partial {
        static int count;
        final int side = 4;
        private long hidden;
        public int sides() { return side; }
    }
    static class Failing { static { if (true) throw new IllegalStateException(); } public static void run() {} }
    private static class Secluded {}

    public static void main(String[] arguments) throws Throwable {
        names();
        arrays();
        invocation();
        members();
        pool();
        stacks();
        unsafe();
        checksums();
    }

    static void names() {
        for (String name : new String[] {"", "a/b", "java/lang/String", "[I", "[[Ljava.lang.String;", "[Lno.Such;", "[V",
                "[Ljava/lang/String;", "Ljava.lang.String;", "int", "no.Such", "a..b", "a;b", "[", "[".repeat(256) + "I"}) {
            message("forName " + name.length(), () -> print("found", Class.forName(name)));
            message("boot " + name.length(), () -> Class.forName(name, false, null));
        }
        class Local {}
        Runnable lambda = () -> {};
        for (Class<?> type : new Class<?>[] {void.class, int.class, int[][].class, Secluded.class, Secluded[].class,
                Shape.class, Shape[].class, Local.class, new Object() {}.getClass(), Map.Entry.class}) {
            print(type.getName(), type.getModifiers(), type.getSuperclass(), type.getInterfaces(), type.getDeclaringClass(),
                    type.getEnclosingMethod(), type.getNestHost(), type.getNestMembers().length, type.getSimpleName(),
                    type.getDeclaredClasses().length, type.getPermittedSubclasses(), type.getSigners(),
                    type.getDeclaredConstructors().length, type.getRecordComponents());
        }
        Class<?> array = lambda.getClass().arrayType();
        print("hidden", array.isHidden(), array.getName().replaceAll("(\\$\\d+)?/0x\\p{XDigit}+", ""), lambda.getClass().getModifiers());
        print("packages", String.class.getPackage(), Arrays.stream(Package.getPackages()).anyMatch(p -> p.getName().equals("java.util")));
        Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, values) -> null);
        print("packages after a proxy of the boot loader", Arrays.asList(Package.getPackages()).contains(null));
    }

    static void arrays() {
        Object[] arrays = {null, "text", new boolean[1], new byte[] {-1}, new char[] {0xffff}, new long[] {1L << 40},
                new float[] {1.5f}, new String[] {"a"}};
        for (Object array : arrays) {
            String kind = array == null ? "null" : array.getClass().getSimpleName();
            for (int index : new int[] {0, 1, -1}) {
                message(kind + " get", () -> print("got", Array.get(array, index)));
                message(kind + " getInt", () -> print("got", Array.getInt(array, index)));
                message(kind + " getDouble", () -> print("got", Array.getDouble(array, index)));
                message(kind + " setShort", () -> Array.setShort(array, index, (short) -2));
                for (Object value : new Object[] {null, true, (byte) 3, 'c', 2.5, "s"}) {
                    message(kind + " set " + value, () -> Array.set(array, index, value));
                }
            }
        }
        message("void", () -> Array.newInstance(void.class, 1));
        message("negative", () -> Array.newInstance(int.class, 2, -3));
        message("no dimensions", () -> Array.newInstance(int.class, new int[0]));
        message("too many", () -> Array.newInstance(int[].class, new int[255]));
        print("nested", Array.newInstance(int[].class, 1, 2));
    }

    static double widen(long a, double b) { return a + b; }

    static void invocation() throws Exception {
        Method widen = Introspection.class.getDeclaredMethod("widen", long.class, double.class);
        for (Object[] given : new Object[][] {{'a', 1f}, {(byte) 1, 2L}, {1.0, 1.0}, {null, 1}, {"1", 1}, {1}, null}) {
            message("widen", () -> print("sum", widen.invoke(null, given)));
        }
        show("wrong receiver", () -> Shape.class.getMethod("sides").invoke("text"));
        show("null receiver", () -> Shape.class.getMethod("sides").invoke(null));
        show("private in interface", () -> Shape.class.getDeclaredMethod("secret").invoke(new Square()));
        show("Object's on an array", () -> Object.class.getMethod("getClass").invoke(new int[0]));
        show("failing class", () -> Failing.class.getMethod("run").invoke(null));
        show("abstract", () -> Partial.class.getDeclaredConstructor().newInstance());
        show("polymorphic", () -> MethodHandle.class.getMethod("invokeExact", Object[].class)
                .invoke(MethodHandles.constant(int.class, 1), (Object) new Object[0]));
    }

    static void members() throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        for (Class<?> type : new Class<?>[] {Shape.class, Partial.class, Square.class}) {
            for (Method method : new Method[] {type.getMethod("kind"), type.getMethod("sides"), Object.class.getMethod("getClass")}) {
                MethodHandle found = lookup.findVirtual(type, method.getName(), methodType(method.getReturnType()));
                print("virtual", found.invoke(new Square()), lookup.revealDirect(found), lookup.revealDirect(lookup.unreflect(method)));
            }
        }
        message("no method", () -> lookup.findVirtual(Square.class, "none", methodType(void.class)));
        message("no field", () -> lookup.findGetter(Square.class, "side", long.class));
        attempt("static as virtual", () -> lookup.findVirtual(Failing.class, "run", methodType(void.class)));
        attempt("virtual as static", () -> lookup.findStatic(Square.class, "sides", methodType(int.class)));
        attempt("static field", () -> lookup.findGetter(Square.class, "count", int.class));
        attempt("final field", () -> lookup.findSetter(Square.class, "side", int.class));
        attempt("private field", () -> lookup.findGetter(String.class, "hash", int.class));
        attempt("initializer", () -> lookup.findStatic(Failing.class, "<clinit>", methodType(void.class)));
        attempt("interface constructor", () -> lookup.findConstructor(Shape.class, methodType(void.class)));
        attempt("abstract constructor", () -> lookup.findConstructor(Partial.class, methodType(void.class)).invoke());
        show("array clone", () -> lookup.findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[] {5}));
        show("field", () -> lookup.revealDirect(lookup.findSetter(Square.class, "hidden", long.class)));
        show("sensitive", () -> lookup.findStatic(MethodHandles.class, "lookup", methodType(MethodHandles.Lookup.class)).invoke() != null);
    }

    static void pool() {
        ConstantPool pool = SharedSecrets.getJavaLangAccess().getConstantPool(Square.class);
        for (int index = 0; index <= pool.getSize(); index++) {
            int at = index;
            message("tag " + at, () -> print("is", pool.getTagAt(at)));
            message("text", () -> print("is", pool.getUTF8At(at)));
            message("class", () -> print("is", pool.getClassAt(at)));
            message("member", () -> print("is", pool.getMemberRefInfoAt(at), pool.getClassRefIndexAt(at),
                    pool.getNameAndTypeRefInfoAt(pool.getNameAndTypeRefIndexAt(at))));
            message("field", () -> print("is", pool.getFieldAt(at)));
            message("method", () -> print("is", pool.getMethodAt(at)));
        }
    }

    static Object nest(int depth, Value value) throws Throwable { return depth == 0 ? value.get() : nest(depth - 1, value); }

    static void stacks() throws Throwable {
        StackWalker walker = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
        print("frames", walker.walk(frames -> frames.map(frame -> frame.getMethodName() + frame.getDescriptor()
                + frame.getByteCodeIndex() + frame.toStackTraceElement()).toList()).toString());
        show("batches", () -> nest(700, () -> walker.walk(frames -> frames.count())));
        show("nested walks", () -> walker.walk(outer -> outer.map(frame -> walker.walk(inner -> inner.count() > 0)).toList()));
        show("caller", () -> nest(1, () -> walker.getCallerClass()));
        show("deepest", () -> nest(1500, () -> new Throwable().getStackTrace().length));
        Method trace = Thread.class.getMethod("getStackTrace");
        print("through reflection", trace.invoke(Thread.currentThread()));
        print("unstarted", (Object) new Thread().getStackTrace());
    }

    static void unsafe() {
        Unsafe unsafe = Unsafe.getUnsafe();
        for (Class<?> type : new Class<?>[] {int.class, int[].class, Shape.class, Partial.class, Class.class}) {
            attempt("allocate " + type, () -> unsafe.allocateInstance(type));
            show("initialized", () -> unsafe.shouldBeInitialized(type));
        }
        attempt("no such field", () -> unsafe.objectFieldOffset(Square.class, "none"));
        attempt("static offset", () -> unsafe.objectFieldOffset(Square.class.getDeclaredField("count")));
        ByteBuffer buffer = ByteBuffer.allocateDirect(64).order(ByteOrder.BIG_ENDIAN);
        long[] longs = {1, 2, 0x0102030405060708L, 4, 5, 6, 7};
        buffer.position(1).asLongBuffer().put(longs);
        short[] shorts = new short[20];
        buffer.position(17).asShortBuffer().get(shorts);
        print("swapped", shorts);
    }

    static void checksums() {
        byte[] bytes = new byte[70_000];
        new Random(1).nextBytes(bytes);
        for (Checksum sum : new Checksum[] {new CRC32(), new Adler32()}) {
            for (int length : new int[] {0, 1, 15, 64, 129, 5553, 69_000}) {
                sum.update(bytes, 3, length);
                sum.update(length);
                sum.update(ByteBuffer.allocateDirect(bytes.length).put(bytes).position(7).limit(7 + length));
                print("sum", sum.getValue());
            }
        }
        print("strict", StrictMath.sin(1e22), StrictMath.log(3), StrictMath.atan2(-1, 2), StrictMath.IEEEremainder(7, 2));
    }
}
