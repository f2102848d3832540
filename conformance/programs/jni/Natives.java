// native: natives.c
// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;

import java.nio.ByteBuffer;

public class Natives {
    static { System.loadLibrary("natives"); }
    boolean z; byte b; char c; short s; int i; long j; float f; double d;
    static boolean sz; static byte sb; static char sc; static short ss; static int si; static long sj; static float sf; static double sd;
    boolean z(boolean v) { return !v; } byte b(byte v) { return --v; } char c(char v) { return --v; } short s(short v) { return --v; }
    int i(int v) { return --v; } long j(long v) { return --v; } float f(float v) { return --v; } double d(double v) { return --v; }
    static void report(String label, double value) { print(label, value); }
    static void collect() { churn(1000); System.gc(); }
    static double many(byte a, float b, long c, double d, char e, int f, int g, int h, float i, double j, double k, double l, double m, double n, double o, Object p) {
        print("many", a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
        return o;
    }

    native void primitives();
    static native void objects(String text, byte[] classFile, ClassLoader loader);
    static native double relay(byte a, float b, long c, double d, char e, int f, int g, int h, float i, double j, double k, double l, double m, double n, double o, Object p);
    static synchronized native int raise();
    static native byte over_loaded(int[] é);
    static native byte over_loaded(String s);
    static native int registered(int x);
    static native void attach();
    static native ByteBuffer buffer();

    public static void main(String[] args) throws Exception {
        new Natives().primitives();
        objects("a\0é€😀", support.Forge.bytesOf("Natives$Defined"), new support.Forge());
        print("relay", relay((byte) -1, 2.5f, 1L << 40, 4, 'e', 6, 7, -8, 9, 10, 11, 12, 13, 14, 15, "last"));
        message("thrown", Natives::raise); print("unlocked", Thread.holdsLock(Natives.class));
        print("mangled names", over_loaded(new int[3]), over_loaded(""));
        hot("registered", n -> registered(n));
        attach();
        print("direct buffer", buffer().get(2), buffer().capacity());
    }

    static class Defined {}
}
