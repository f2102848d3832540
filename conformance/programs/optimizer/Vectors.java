// eager-variant: -XX:UseAVX=0
// eager-variant: -XX:UseAVX=2
// eager-variant: -XX:MaxVectorSize=32
import java.util.Arrays;
import java.util.Random;

/** Loops that can be vectorized or unrolled, at every length, with overlapping arrays and at the ends of the ints. */
public class Vectors {
    interface Kernel {
        long run(int from, int to, int k);
    }

    static final int SIZE = 2300;
    static final Random random = new Random(5);
    static final int[] ints = random.ints(SIZE).toArray(), moreInts = random.ints(SIZE).toArray();
    static final long[] longs = random.longs(SIZE).toArray(), moreLongs = random.longs(SIZE).toArray();
    static final double[] doubles = random.doubles(SIZE).toArray(), moreDoubles = random.doubles(SIZE).toArray();
    static final float[] floats = new float[SIZE], moreFloats = new float[SIZE];
    static final short[] shorts = new short[SIZE];
    static final char[] chars = new char[SIZE];
    static final byte[] bytes = new byte[SIZE], moreBytes = new byte[SIZE];
    static final double[] EDGES = {
        Double.NaN, -0.0, 0.0, 0.5, -1.5, 2.5, 0x1p31, -0x1p31, 0x1p31 - 0.5, -0x1p31 - 1, 0x1p63, -0x1p63, 1e300, -1e300,
        Double.POSITIVE_INFINITY, Double.MIN_VALUE
    };
    static final double[] reals = new double[SIZE];
    static final float[] singles = new float[SIZE];

    static long intMap(int[] a, int[] b, int from, int to, int k) {
        for (int i = from; i < to; i++) a[i] = (a[i] << 3 ^ b[i] >>> 5 | a[i] >> 7 & k) - b[i] * k + Math.min(a[i], k);
        return Arrays.hashCode(a);
    }

    static long skewed(int[] a, int[] b, int from, int to, int skew) {
        for (int i = from; i < to; i++) a[i + skew] = b[i + 9] + 1;
        return Arrays.hashCode(a);
    }

    static long running(int[] a, int[] b, int from, int to) {
        for (int i = from; i < to; i++) a[i + 1] += b[i];
        return Arrays.hashCode(a);
    }

    static long longMap(long[] a, long[] b, int from, int to, long k) {
        for (int i = from; i <= to; i++) a[i] = (a[i] << 35 | b[i] >>> 9) - (a[i] ^ k) + ints[i];
        return Arrays.hashCode(a);
    }

    static long doubleMap(double[] a, double[] b, int from, int to, double k) {
        for (int i = from; i < to; i++) a[i] = (a[i] * 0.25 + b[i + 2]) / (k - b[i]);
        return Arrays.hashCode(a);
    }

    static long floatMap(float[] a, float[] b, int from, int to, float k) {
        for (int i = from; i < to; i++) a[i] = (a[i] * 0.25f + b[i]) / (k - b[i]);
        return Arrays.hashCode(a);
    }

    static long shortMap(int from, int to, int k) {
        for (int i = from; i < to; i++) shorts[i] = (short) (shorts[i] * k + chars[i] - bytes[i]);
        return Arrays.hashCode(shorts);
    }

    static long average(int from, int to) {
        for (int i = from; i < to; i++) shorts[i] = (short) (shorts[i] + chars[i] >> 1);
        return Arrays.hashCode(shorts);
    }

    static long inflate(int from, int to) {
        for (int i = from; i != to; i++) chars[i] += (char) (bytes[i] & 0xff);
        return Arrays.hashCode(chars);
    }

    static long byteMap(byte[] a, byte[] b, int from, int to, int k) {
        for (int i = from; i < to; i++) a[i] = (byte) ((a[i] ^ b[i + 20]) + k);
        return Arrays.hashCode(a);
    }

    static long fill(int from, int to, int k) {
        for (int i = from; i < to; i++) moreBytes[i] = (byte) k;
        return Arrays.hashCode(moreBytes);
    }

    static long reduce(int from, int to, int k) {
        int sum = k, all = -1, any = 0, least = k, most = k;
        long parity = k, wide = k;
        for (int i = from; i < to; i++) sum += bytes[i] * chars[i];
        for (int i = from; i < to; i++) all &= ints[i] | moreInts[i] | 0x7ffff0f;
        for (int i = from; i < to; i++) any |= ints[i] & moreInts[i] & k;
        for (int i = from; i < to; i++) least = Math.min(least, ints[i]);
        for (int i = from; i < to; i++) most = Math.max(shorts[i], most);
        for (int i = from; i < to; i++) parity ^= longs[i];
        for (int i = from; i < to; i++) wide += chars[i];
        return Arrays.hashCode(new long[] {sum, all, any, least, most, parity, wide});
    }

    static long longOperations(long[] a, long[] b, int from, int to, int k) {
        for (int i = from; i < to; i++) a[i] = a[i] * b[i] + (b[i] >> k) ^ Math.min(a[i], b[i + 1]) - Long.rotateLeft(b[i], 9);
        long least = k, most = k, product = k, low = k;
        for (int i = from; i < to; i++) least = Math.min(least, a[i]);
        for (int i = from; i < to; i++) most = Math.max(most, a[i] >> 3);
        for (int i = from; i < to; i++) product += (long) ints[i] * moreInts[i];
        for (int i = from; i < to; i++) low -= (ints[i] * k >>> 3) + (moreInts[i] << k >> 2);
        return Arrays.hashCode(a) + Arrays.hashCode(new long[] {least, most, product, low});
    }

    static long choices(int from, int to, int k) {
        int above = 0, sum = k, unsigned = 0, ordered = 0, distance = 0, most = k;
        for (int i = from; i < to; i++) if (ints[i] > moreInts[i]) above++;
        for (int i = from; i < to; i++) if (moreLongs[i] <= 0) sum += ints[i];
        for (int i = from; i < to; i++) unsigned += Integer.compareUnsigned(ints[i], k) < 0 ? 1 : 0;
        for (int i = from; i < to; i++) ordered += reals[i] < reals[i + 1] ? 1 : 0;
        for (int i = from; i < to; i++) ordered += !(singles[i] >= singles[i + 1]) ? 1 : 0;
        for (int i = from; i < to; i++) distance = distance + Math.abs(bytes[i] - moreBytes[i]) + k;
        for (int i = from; i < to; i++) most = Math.max(most, (int) moreLongs[i]);
        return Arrays.hashCode(new int[] {above, sum, unsigned, ordered, distance, most});
    }

    static long narrowing(int from, int to, int k) {
        byte[] b = new byte[SIZE];
        short[] s = new short[SIZE];
        int[] n = new int[SIZE];
        for (int i = from; i < to; i++) b[i] = (byte) (bytes[i] * k);
        for (int i = from; i < to; i++) b[i] ^= (byte) (ints[i] >> 13);
        for (int i = from; i < to; i++) b[i] += (byte) (moreLongs[i] >>> 29);
        for (int i = from; i < to; i++) s[i] = (short) ((byte) ints[i] + ((short) moreInts[i] >> 2));
        for (int i = from; i < to; i++) s[i] -= (short) (moreLongs[i] >> 17);
        for (int i = from; i < to; i++) n[i] = (int) (moreLongs[i] ^ moreLongs[i] >>> 32);
        return Arrays.hashCode(b) + 31L * Arrays.hashCode(s) + 961L * Arrays.hashCode(n);
    }

    static long conversions(int from, int to) {
        int[] n = new int[SIZE];
        long[] l = new long[SIZE];
        float[] f = new float[SIZE];
        double[] d = new double[SIZE];
        for (int i = from; i < to; i++) n[i] = (int) singles[i];
        for (int i = from; i < to; i++) n[i] ^= (int) reals[i];
        for (int i = from; i < to; i++) l[i] = (long) reals[i];
        for (int i = from; i < to; i++) f[i] = -Math.abs(singles[i]) + ints[i];
        for (int i = from; i < to; i++) d[i] = (double) moreLongs[i] - ints[i] * 0.5;
        long hash = Arrays.hashCode(new int[] {Arrays.hashCode(n), Arrays.hashCode(l), Arrays.hashCode(f), Arrays.hashCode(d)});
        for (int i = from; i < to; i++) f[i] = (float) (Math.sqrt(singles[i]) + reals[i]);
        for (int i = from; i < to; i++) d[i] = Math.floor(reals[i]) - Math.ceil(-reals[i + 1]) * Math.rint(reals[i + 2]);
        return hash * 961 + Arrays.hashCode(f) * 31L + Arrays.hashCode(d);
    }

    /** A store that is behind a load never matters, and one that is ahead only within a vector. */
    static long distances(int[] a, int from, int to) {
        for (int i = from; i < to; i++) a[i] = a[i + 1] + 3;
        for (int i = from; i < to; i++) a[i + 8] = a[i] ^ moreInts[i];
        for (int i = from; i < to; i++) a[i + 15] -= a[i];
        for (int i = from; i < to; i++) a[i + 16] += a[i];
        return Arrays.hashCode(a);
    }

    static long edges(int length) {
        long hash = 0;
        for (int i = Integer.MIN_VALUE; i < Integer.MIN_VALUE + length; i++) hash = hash * 31 + i;
        for (int i = Integer.MAX_VALUE; i > Integer.MAX_VALUE - length; i -= 3) hash = hash * 31 + i;
        for (int i = Integer.MAX_VALUE - length; i < Integer.MAX_VALUE; i++) hash = hash * 31 + i;
        return hash;
    }

    static void check(String name, Kernel kernel) {
        long hash = 0;
        for (int round = 0; round < 800; round++) {
            int from = random.nextInt(20), length = round % 3 == 0 ? round % 70 : round % 50 == 1 ? 2100 + round % 90 : 100 + round % 90;
            hash = hash * 31 + kernel.run(from, from + length, random.nextInt());
        }
        try {
            hash += kernel.run(3, SIZE + 5, 7);
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.println(e.getMessage());
        }
        System.out.println(name + " " + hash + " " + kernel.run(0, 0, 1));
    }

    public static void main(String[] args) {
        random.nextBytes(bytes);
        random.nextBytes(moreBytes);
        for (int i = 0; i < SIZE; i++) {
            floats[i] = random.nextFloat();
            moreFloats[i] = random.nextFloat();
            reals[i] = random.nextInt(4) == 0 ? EDGES[random.nextInt(EDGES.length)] : moreInts[i] / 1e3;
            singles[i] = (float) reals[i];
            shorts[i] = (short) ints[i];
            chars[i] = (char) moreInts[i];
        }
        check("ints", (from, to, k) -> intMap(ints, k < 0 ? ints : moreInts, from, to, k));
        check("skewed", (from, to, k) -> skewed(ints, k < 0 ? ints : moreInts, from, to, k & 31));
        check("running", (from, to, k) -> running(ints, k < 0 ? ints : moreInts, from, to));
        check("longs", (from, to, k) -> longMap(longs, moreLongs, from, to, k * 0x1_0000_0003L));
        check("doubles", (from, to, k) -> doubleMap(doubles, k < 0 ? doubles : moreDoubles, from, to, 3 + (k & 3)));
        check("floats", (from, to, k) -> floatMap(floats, moreFloats, from, to, 3 + (k & 3)));
        check("shorts", Vectors::shortMap);
        check("average", (from, to, k) -> average(from, to));
        check("inflate", (from, to, k) -> inflate(from, to));
        check("bytes", (from, to, k) -> byteMap(bytes, k < 0 ? bytes : moreBytes, from, to, k));
        check("fill", Vectors::fill);
        check("reduce", Vectors::reduce);
        check("long operations", (from, to, k) -> longOperations(longs, moreLongs, from, to, k));
        check("choices", Vectors::choices);
        check("narrowing", Vectors::narrowing);
        check("conversions", (from, to, k) -> conversions(from, to));
        check("distances", (from, to, k) -> distances(ints, from, to));
        check("edges", (from, to, k) -> edges(to - from));
    }
}
