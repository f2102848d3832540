import static support.Check.*;

import java.lang.reflect.Method;

/** A float keeps its bits wherever the VM takes one from a register or puts one there. On POWER the formats differ. */
public class FloatRegisters {
    static final int[] BITS = {0x3fc00000, 0x80000000, 1, 0x7f7fffff, 0xff800000, 0x7fc00123, 0xffc00000};

    public static float first(float a, double b, float c) {
        return a;
    }

    public static float ninth(float a, float b, float c, float d, float e, float f, float g, float h, float i) {
        return i;
    }

    /** The floats are live at the range check. */
    static int pastRangeCheck(float given, int[] array, int index) {
        float halved = given / 2;
        try {
            array[index]++;
        } catch (ArrayIndexOutOfBoundsException expected) {
            return Float.floatToRawIntBits(given) + Float.floatToIntBits(halved);
        }
        return halved > given ? 1 : 0;
    }

    static class Scale {
        float apply(float value) {
            return value * 3;
        }
    }

    static class Negate extends Scale {
        float apply(float value) {
            return -value;
        }
    }

    static Scale scale = new Scale();

    /** Loads a subclass, and so returns into invalid code. */
    public static float invalidating(float value, boolean now) throws Exception {
        if (now) {
            scale = (Scale) Class.forName("FloatRegisters$Negate").getDeclaredConstructor().newInstance();
        }
        return value + 1;
    }

    static float invalidated(float value, boolean now) throws Exception {
        return scale.apply(invalidating(scale.apply(value), now));
    }

    public static void main(String[] arguments) throws Exception {
        Class<?> f = float.class;
        Method first = FloatRegisters.class.getMethod("first", f, double.class, f);
        Method ninth = FloatRegisters.class.getMethod("ninth", f, f, f, f, f, f, f, f, f);
        for (int bits : BITS) {
            float value = Float.intBitsToFloat(bits);
            print("reflection",
                Float.floatToRawIntBits((Float) first.invoke(null, value, 2.0, 3f)),
                Float.floatToRawIntBits((Float) ninth.invoke(null, 1f, 2f, 3f, 4f, 5f, 6f, 7f, 8f, value)));
        }
        int[] array = new int[4];
        hot("in range", i -> pastRangeCheck(i, array, i & 3));
        for (int bits : BITS) {
            print("out of range", pastRangeCheck(Float.intBitsToFloat(bits), array, bits | 4));
        }
        hot("valid", i -> Float.floatToRawIntBits(invalidated(i / 7f, false)));
        print("invalidated", invalidated(0.1f, true));
    }
}
