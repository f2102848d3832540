// jdk: 21
// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;

import java.io.*;
import java.lang.reflect.*;
import java.util.*;
import support.Forge;

/** What newer libraries ask of classes, and reflection through method handles. */
public class Mirrors {
    private static final class Secret implements Serializable {
        private static int count;
        private final long value;
        private Secret(long value) { this.value = value; }
        private long plus(int more) { return value + more; }
        private static Class<?> caller() { return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass(); }
    }

    static Class<?> ofVersion(int major, int minor) {
        Forge forge = new Forge().withoutFrames(minor << 16 | major);
        return forge.define("V", forge.type("V", "java/lang/Object").bytes());
    }

    public static void main(String[] args) throws Exception {
        Runnable lambda = () -> {};
        for (Class<?> type : List.of(int.class, void.class, int[][].class, Secret.class, Secret[].class, Map.Entry.class, Thread.State.class, Mirrors.class)) {
            print(type.getName(), type.getModifiers(), type.accessFlags(), type.isPrimitive(), type.isArray(), type.isInterface(),
                type.getSigners(), type.getProtectionDomain() == Mirrors.class.getProtectionDomain());
        }
        print("lambda", lambda.getClass().getName().replaceAll("/.*", ""), lambda.getClass().accessFlags(), lambda.getClass().getNestHost());

        int newest = Runtime.version().feature() + 44;
        for (int major : new int[] {61, newest - 1, newest, newest + 1}) {
            for (int minor : new int[] {0, 1, 0xffff}) message("version " + major + "." + minor, () -> ofVersion(major, minor));
        }

        Forge forge = new Forge();
        message("a wrong name", () -> forge.define("Asked", forge.type("Given", "java/lang/Object").bytes()));
        message("a missing field", forge.function("()V", m -> {
            m.visitFieldInsn(Forge.GETSTATIC, "Mirrors", "absent", "[Ljava/lang/String;");
            m.visitInsn(Forge.RETURN);
        })::get);

        Constructor<Secret> constructor = Secret.class.getDeclaredConstructor(long.class);
        Method plus = Secret.class.getDeclaredMethod("plus", int.class);
        Field value = Secret.class.getDeclaredField("value"), count = Secret.class.getDeclaredField("count");
        value.setAccessible(true);
        hot("calls", i -> (long) plus.invoke(constructor.newInstance(i), (short) i));
        hot("fields", i -> { Secret secret = new Secret(1); value.setLong(secret, i); count.setInt(null, count.getInt(null) + 1); return value.getLong(secret) + Secret.count; });
        message("a wrong receiver", () -> plus.invoke("text", 1));
        message("a wrong argument", () -> plus.invoke(new Secret(1), 1L));
        show("the caller", () -> Secret.class.getDeclaredMethod("caller").invoke(null));
        show("a caller-sensitive method", () -> Class.class.getMethod("forName", String.class).invoke(null, "Mirrors"));
        show("a native method", () -> System.class.getMethod("identityHashCode", Object.class).invoke(null, (Object) null));

        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) { out.writeObject(new Secret(42)); }
        print("deserialized", ((Secret) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject()).value);
    }
}
