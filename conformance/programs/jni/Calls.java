// native: calls.c
// flags: -Xmx64m
import static support.Check.*;

/** Every form of call, throwing, binding, and what native code holds while the collector runs. */
public class Calls {
    static { System.loadLibrary("calls"); }

    interface Named { default String name() { return "default"; } }
    static class Base implements Named {
        final String made;
        Base(float f, long j, String text) { made = f + " " + j + " " + text; }
        String who(int i, double d) { return "base " + i + " " + d; }
        void fail() { throw new IllegalStateException("from Java"); }
    }
    static class Derived extends Base {
        Derived(float f, long j, String text) { super(f, j, text); }
        @Override String who(int i, double d) { return "derived " + i + " " + d; }
    }
    static class Lazy { static Object shared = "initialized"; static { print("Lazy runs"); } }

    static boolean z(boolean v) { return !v; } static byte b(byte v) { return --v; } static char c(char v) { return --v; }
    static short s(short v) { return --v; } static int i(int v) { return --v; } static long j(long v) { return --v; }
    static float f(float v) { return --v; } static double d(double v) { return --v; }
    static void number(String label, double value) { print(label, value); }
    static void object(String label, Object value) {
        print(label, value instanceof Base base ? base.made : value instanceof Throwable ? value.getClass() : value);
    }
    static void collect() { churn(1000); System.gc(); }
    static void current() { Thread t = Thread.currentThread(); print("attached", t.getName(), t.isDaemon(), t.getThreadGroup().getName()); }

    static native void statics();
    static native void instances();
    static native void failures();
    static native void rethrow(Throwable thrown);
    static native Object throwAndReturn(Object result);
    static native boolean wideBoolean();
    static native short wideShort();
    static native char wideChar();
    static native float half(float value);
    static native int unbound();
    static native int rebound();
    static native void bind(int which);
    static native int recurse(int depth);
    static int again(int depth) { return recurse(depth); }
    static native void hold(int[] array);
    static native boolean isHolding();
    static native void letGo();
    static native void attachDaemon(Object lock);

    public static void main(String[] args) throws Exception {
        statics();
        instances();
        failures();
        Error error = new Error("mine");
        try { rethrow(error); } catch (Error caught) { print("Throw", caught == error); }
        message("a result is dropped with an exception", () -> sink = throwAndReturn("result"));
        print("narrow results", wideBoolean(), wideShort(), (int) wideChar(), half(5));
        message("unbound", Calls::unbound);
        for (int which : new int[] {1, 2, 0}) { bind(which); hot("bound to " + which, i -> rebound()); }
        print("through C and back", recurse(100));
        attempt("overflow through C", () -> recurse(Integer.MAX_VALUE));

        // HotSpot puts a collection off until the section ends, so only the writes are compared.
        int[] array = new int[1000];
        Thread holder = start(() -> hold(array));
        eventually(Calls::isHolding);
        Thread collector = start(() -> { for (int i = 0; i < 3; i++) collect(); });
        collector.join(2000);
        letGo();
        holder.join(); collector.join(); collect();
        print("critical section", java.util.Arrays.stream(array).sum());

        Object lock = new Object();
        attachDaemon(lock);
        synchronized (lock) { print("detaching unlocked"); }
    }
}
