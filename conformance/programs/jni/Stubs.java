// native: stubs.c
import static support.Check.*;

import java.lang.ref.WeakReference;

/** Native methods that are called often enough to get stubs of their own. */
public class Stubs {
    static { System.loadLibrary("stubs"); }
    static final int CALLS = 1000;

    static native boolean asBoolean(int bits);
    static native byte asByte(int bits);
    static native char asChar(int bits);
    static native short asShort(int bits);
    static native float half(float value);
    native long spread(byte a, Object b, long c, float d, char e, short f, Object g, int h, double i, int j, Object k, boolean l);
    static native double floats(float a, double b, float c, double d, float e, double f, float g, double h, int i, float j, double k);
    static native Object choose(int which, Object given);
    static native int kindOfClass();
    static native int raise(int value);
    static native Object nest(int depth, Object given);
    static native void leave(Object object, int frames);

    static Object again(int depth, Object given) {
        if (depth == 0) churn(20);
        return nest(depth, given);
    }

    static void calls(String label, Round round) {
        show(label, () -> {
            long digest = 0;
            for (int i = 0; i < CALLS; i++) digest = mix(digest, round.run(i));
            return digest;
        });
    }

    public static void main(String[] arguments) throws Exception {
        calls("narrow results", i -> mix(mix(asBoolean(i << 6) ? 1 : 0, asByte(i * 77)), mix(asChar(i * -77), asShort(i * 77))));
        calls("arguments", i -> new Stubs().spread((byte) -i, i % 2 == 0 ? null : "b", -1L << i, i, (char) -i, (short) -i,
            i % 3 == 0 ? null : "gg", -i, i / 2.0, i - 500, i % 5 == 0 ? null : "kkk", i % 7 == 0));
        calls("floats", i -> Double.doubleToLongBits(floats(1, i, 3, 4, 5, 6, -i, 8, -9, half(i), 11)));
        calls("objects", i -> String.valueOf(choose(i % 4, "given" + i)).hashCode());
        calls("the class is a local reference", i -> kindOfClass());
        calls("exceptions", i -> {
            try {
                return raise(i);
            } catch (IllegalStateException thrown) {
                return thrown.getStackTrace()[0].toString().hashCode();
            }
        });
        calls("nested calls", i -> nest(i % 4, "text" + i).hashCode());

        calls("local references", i -> { leave("some", i % 3); return 0; });
        Object object = new Object();
        WeakReference<Object> weak = new WeakReference<>(object);
        leave(object, 2);
        object = null;
        print("they are freed", afterCollections(() -> weak.get() == null));

        inParallel(3, () -> {
            for (int i = 0; i < CALLS; i++) {
                String text = "text" + i;
                if (choose(1, text) != text || asByte(i) != (byte) i) throw new AssertionError(text);
                if (i % 250 == 0) System.gc();
            }
        });
    }
}
