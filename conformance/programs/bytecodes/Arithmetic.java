import static support.Check.*;

import java.util.function.*;

/** Every arithmetic, comparison and conversion bytecode, on all pairs of edge values. */
public class Arithmetic {
    static final long[] INTEGERS = {0, 1, -1, 2, -7, 31, 32, 33, 63, 64, 128, -129, 0x8000, 0xffff, 0x1000001,
        Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 32, 0x123456789abcdefL, (1L << 53) + 1, Long.MAX_VALUE, Long.MIN_VALUE};
    static final double[] REALS = {0.0, -0.0, 1, -1, 0.5, -2.5, 0.1, 3, 2147483647.5, -2147483649.0, 0x1p63, -1e19,
        Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, Double.MAX_VALUE, Double.NaN, 1 / 0.0, -1 / 0.0};

    static void longs(String label, LongBinaryOperator op) {
        long digest = 0;
        for (int round = 0; round < 8; round++) for (long a : INTEGERS) for (long b : INTEGERS) {
            try {
                digest = mix(digest, op.applyAsLong(a, b));
            } catch (ArithmeticException e) {
                digest = mix(digest, 99);
            }
        }
        print(label, digest);
    }

    static void ints(String label, IntBinaryOperator op) { longs(label, (a, b) -> op.applyAsInt((int) a, (int) b)); }

    static void exact(String label, ToLongBiFunction<Double, Double> op) {
        long digest = 0;
        for (int round = 0; round < 8; round++) for (double a : REALS) for (double b : REALS) digest = mix(digest, op.applyAsLong(a, b));
        print(label, digest);
    }

    static void reals(String label, DoubleBinaryOperator op) { exact(label, (a, b) -> Double.doubleToLongBits(op.applyAsDouble(a, b))); }

    static int bits(boolean... flags) {
        int bits = 0;
        for (boolean flag : flags) bits = bits * 2 + (flag ? 1 : 0);
        return bits;
    }

    static int compareFloats(float a, float b) { return bits(a < b, a <= b, a == b, a != b, a >= b, a > b, !(a < b), !(a >= b)); }

    public static void main(String[] args) {
        ints("iadd", (a, b) -> a + b); ints("isub", (a, b) -> a - b); ints("imul", (a, b) -> a * b);
        ints("idiv", (a, b) -> a / b); ints("irem", (a, b) -> a % b); ints("ineg", (a, b) -> -a);
        ints("ishl", (a, b) -> a << b); ints("ishr", (a, b) -> a >> b); ints("iushr", (a, b) -> a >>> b);
        ints("iand", (a, b) -> a & b); ints("ior", (a, b) -> a | b); ints("ixor", (a, b) -> a ^ b);
        ints("i2b", (a, b) -> (byte) a); ints("i2c", (a, b) -> (char) a); ints("i2s", (a, b) -> (short) a);
        ints("iinc", (a, b) -> { a += 127; b -= 128; a += 32767; b -= 32768; return a * 3 + b; });
        ints("if_icmp", (a, b) -> bits(a < b, a <= b, a == b, a != b, a >= b, a > b, a + 1 > a, a - b < 0));
        ints("if", (a, b) -> bits(a < 0, a <= 0, a == 0, a != 0, a >= 0, a > 0));
        ints("idiv by constants", (a, b) -> a / 2 ^ a / 3 * 5 ^ a / 7 * 11 ^ a / -8 * 13 ^ a / -1 ^ a / -10 ^ a / Integer.MIN_VALUE ^ a / Integer.MAX_VALUE);
        ints("irem by constants", (a, b) -> a % 2 + a % 3 * 5 + a % 7 * 31 + a % -8 * 131 + a % -1 + a % 1 + a % Integer.MIN_VALUE);
        ints("imul by constants", (a, b) -> a * 3 ^ b * 9 ^ a * -1 ^ b * 31 ^ a * 1024 ^ b * Integer.MIN_VALUE ^ a * 0);
        ints("int shifts by constants", (a, b) -> (a << 32) + (b >> 33) + (a >>> -1) + (a << 24 >> 24) + (b << 20 << 20) + (a << b | a >>> -b));
        ints("int identities", (a, b) -> (a - a) + (a ^ a) + (a & ~b) + (a + b - b) + (-a * -b) + a / a);
        ints("int bit counts", (a, b) -> Integer.bitCount(a) + 64 * Integer.numberOfLeadingZeros(a) + 4096 * Integer.numberOfTrailingZeros(a));
        ints("int bit moves", (a, b) -> Integer.reverseBytes(a) ^ Integer.rotateLeft(a, b) ^ Short.reverseBytes((short) b) ^ Character.reverseBytes((char) a));
        ints("int unsigned", (a, b) -> Integer.compareUnsigned(a, b) + Integer.divideUnsigned(a, b) + Integer.remainderUnsigned(a, b));
        ints("int min max abs", (a, b) -> Math.min(a, b) * 3 + Math.max(a, b) * 5 + Math.abs(a));
        ints("int addExact", Math::addExact); ints("int subtractExact", Math::subtractExact); ints("int multiplyExact", Math::multiplyExact);
        longs("ladd", (a, b) -> a + b); longs("lsub", (a, b) -> a - b); longs("lmul", (a, b) -> a * b);
        longs("ldiv", (a, b) -> a / b); longs("lrem", (a, b) -> a % b); longs("lneg", (a, b) -> -a);
        longs("lshl", (a, b) -> a << b); longs("lshr", (a, b) -> a >> b); longs("lushr", (a, b) -> a >>> b);
        longs("land", (a, b) -> a & b); longs("lor", (a, b) -> a | b); longs("lxor", (a, b) -> a ^ b);
        longs("lcmp", (a, b) -> bits(a < b, a <= b, a == b, a != b, a >= b, a > b));
        longs("l2i i2l", (a, b) -> (long) ((int) a + (int) b) * 3 + ((int) a & 0xffffffffL));
        longs("long constants", (a, b) -> (a + 0x80000000L) ^ (b & 0xffffffff00000000L) ^ (a | -0x80000001L) ^ b * 0x100000001L ^ a << 64);
        longs("ldiv by constants", (a, b) -> a / 2 ^ a / 7 * 3 ^ a / -1 ^ a / -1000000007 ^ a / (1L << 40) ^ a / Long.MIN_VALUE ^ b % 10 ^ b % -16 ^ b % -1);
        longs("long bits", (a, b) -> Long.bitCount(a) + 128 * Long.numberOfLeadingZeros(a) + 16384 * Long.numberOfTrailingZeros(a) ^ Long.reverseBytes(b) ^ Long.rotateRight(a, (int) b));
        longs("multiplyHigh", Math::multiplyHigh); longs("long addExact", Math::addExact); longs("long multiplyExact", Math::multiplyExact);
        longs("i2f l2f", (a, b) -> Float.floatToRawIntBits((int) a) * 31L + Float.floatToRawIntBits(b));
        longs("i2d l2d", (a, b) -> Double.doubleToRawLongBits((int) a) * 31 + Double.doubleToRawLongBits(b));
        reals("dadd", (a, b) -> a + b); reals("dsub", (a, b) -> a - b); reals("dmul", (a, b) -> a * b);
        reals("ddiv", (a, b) -> a / b); reals("drem", (a, b) -> a % b); reals("dneg", (a, b) -> -a);
        reals("fadd", (a, b) -> (float) a + (float) b); reals("fsub", (a, b) -> (float) a - (float) b);
        reals("fmul", (a, b) -> (float) a * (float) b); reals("fdiv", (a, b) -> (float) a / (float) b);
        reals("frem", (a, b) -> (float) a % (float) b); reals("fneg", (a, b) -> -(float) a);
        reals("x + 0", (a, b) -> a + 0.0); reals("0 - x", (a, b) -> 0.0 - a); reals("x * 0", (a, b) -> a * 0.0);
        reals("x - x", (a, b) -> a - a); reals("x / 10", (a, b) -> a / 10); reals("not fused", (a, b) -> a * b - 0.01);
        reals("fma", (a, b) -> Math.fma(a, b, -0.01)); reals("sqrt", (a, b) -> Math.sqrt(a)); reals("abs", (a, b) -> Math.abs(a));
        reals("min", Math::min); reals("max", Math::max); reals("float min", (a, b) -> Math.min((float) a, (float) b));
        reals("floor", (a, b) -> Math.floor(a)); reals("ceil", (a, b) -> Math.ceil(a)); reals("rint", (a, b) -> Math.rint(a));
        reals("StrictMath", (a, b) -> StrictMath.sin(a) + StrictMath.log(b) + StrictMath.pow(a, b));
        exact("d2i", (a, b) -> (int) (double) a); exact("d2l", (a, b) -> (long) (double) a); exact("round", (a, b) -> Math.round(a));
        exact("f2i", (a, b) -> (int) a.floatValue()); exact("f2l", (a, b) -> (long) a.floatValue());
        exact("fcmp", (a, b) -> compareFloats(a.floatValue(), b.floatValue()));
        reals("dcmp", (a, b) -> bits(a < b, a <= b, a == b, a != b, a >= b, a > b, !(a < b), !(a >= b), a == a));
        message("division by zero", () -> sink = 1 / args.length);
    }
}
