// native: edges.c
import static support.Check.*;

/** What JNI leaves open and libraries rely on, and threads that C code has set up in its own way. */
public class Edges {
    static { System.loadLibrary("edges"); }

    static class Lazy { static { print("Lazy runs"); } }

    boolean flag;
    String made;
    static double one = 1, ten = 10, least = Double.MIN_VALUE;

    Edges() { made = "constructed"; }

    static int work(int value) {
        try {
            throw new IllegalStateException();
        } catch (IllegalStateException caught) {
            print("works while an exception waits", value, Class.forName(Edges.class.getModule(), "Edges"));
        }
        return value + 1;
    }
    static void fail() { throw new UnsupportedOperationException("second"); }
    static void report(String label, long value) { print(label, value); }
    static void compute() { print("arithmetic", one / ten, least * ten); }
    static void stumble() {
        Edges[] some = {new Edges(), null};
        hot("null checks", i -> {
            try {
                return some[i % 1000 / 999].made.length();
            } catch (NullPointerException expected) {
                return -1;
            }
        });
    }

    static native void whilePending(boolean failAgain);
    static native Edges inTwoSteps(int flag);
    static native Object arrayOf(String name);
    static native void store(Object[] array, Object element);
    static native void member(int kind);
    static native void hoard(Object object);
    static native void foreignThread();
    static native void invocation();

    public static void main(String[] args) {
        message("the first exception stays", () -> whilePending(false));
        message("a second replaces it", () -> whilePending(true));
        for (int flag = 0; flag < 4; flag++) print("in two steps", inTwoSteps(flag).made, inTwoSteps(flag).flag);
        print("an array", arrayOf("[LEdges$Lazy;").getClass());
        message("a wrong element", () -> store(new int[2][1][1], ""));
        message("another", () -> store(new String[2], 1));
        for (int kind = 0; kind < 4; kind++) { int asked = kind; message("a missing member", () -> member(asked)); }
        hoard("kept");
        foreignThread();
        invocation();
    }
}
