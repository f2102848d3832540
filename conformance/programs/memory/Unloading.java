// flags: -Xms256m
// hotspot: -XX:+UseSerialGC
// G1 unloads concurrently, which on a busy machine may take longer than this waits.
import static support.Check.*;

import java.lang.ref.WeakReference;

/** Dead classes are unloaded unasked, even if they take hardly any of the heap. */
public class Unloading extends ClassLoader {
    static class Large {
        static final String TEXT = "%s";
    }

    static Class<?> define(byte[] file) {
        return new Unloading().defineClass(null, file, 0, file.length);
    }

    public static void main(String[] arguments) throws Exception {
        // The constant is made 60,000 characters long.
        byte[] small = Unloading.class.getResourceAsStream("Unloading$Large.class").readAllBytes();
        byte[] file = new String(small, "ISO-8859-1").replace("\0\2%s", "\u00ea`" + "x".repeat(60_000)).getBytes("ISO-8859-1");
        Object first = define(file);
        // An old object is beyond the reach of young collections.
        System.gc();
        WeakReference<Object> reference = new WeakReference<>(first);
        first = null;
        print("unloaded", eventually(() -> {
            for (int i = 0; i < 100; i++) define(file);
            return reference.refersTo(null);
        }));
    }
}
