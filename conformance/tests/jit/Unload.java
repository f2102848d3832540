import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.function.IntSupplier;

/** Compiled code of a permanent class inlines a method of a loader that then dies. */
public class Unload {
    public static class Guest implements IntSupplier {
        @Override public int getAsInt() { return 7; }
    }

    static int ask(IntSupplier supplier) { return supplier.getAsInt(); }

    static WeakReference<ClassLoader> visit() throws Exception {
        URL home = Unload.class.getProtectionDomain().getCodeSource().getLocation();
        try (var loader = new URLClassLoader(new URL[] {home}, null)) {
            var guest = (IntSupplier) loader.loadClass("Unload$Guest").getConstructor().newInstance();
            long sum = 0;
            for (int i = 0; i < 10_000; i++) sum += ask(guest);
            System.out.println(sum);
            return new WeakReference<>(loader);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) {
            var loader = visit();
            System.gc();
            System.out.println(loader.get() == null ? "unloaded" : "kept");
        }
    }
}
