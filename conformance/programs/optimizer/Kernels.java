// flags: --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.math=ALL-UNNAMED -XX:-OmitStackTraceInFastThrow
// eager-variant: -XX:UseAVX=0
import static java.nio.charset.StandardCharsets.*;
import static support.Check.*;

import java.lang.reflect.Method;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/** The library's loops that the VM has its own code for, at lengths around the widths of vectors. */
public class Kernels {
    static final Random RANDOM = new Random(6);
    static final double[] SPECIAL = {0.0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, Double.MIN_VALUE, Double.MAX_VALUE, -Double.MAX_VALUE,
        Double.MIN_NORMAL, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};

    static void rounds(String label, int count, Round round) {
        show(label, () -> {
            long digest = 0;
            for (int i = 0; i < count; i++) {
                try {
                    digest = mix(digest, round.run(i));
                } catch (IndexOutOfBoundsException | IllegalArgumentException | NegativeArraySizeException thrown) {
                    digest = mix(digest, thrown.toString().hashCode());
                }
            }
            return digest;
        });
    }

    /** Leans on no kernel. */
    static long sum(byte[] bytes) {
        long digest = bytes.length;
        for (byte b : bytes) digest = digest * 1021 + b;
        return digest;
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    static String text(int length, int place, int odd) {
        char[] characters = new char[length];
        for (int k = 0; k < length; k++) characters[k] = (char) (k == place ? odd : 'a' + k % 3);
        return new String(characters);
    }

    static long bits(double value) { return Double.doubleToLongBits(value); }

    public static void main(String[] arguments) throws Exception {
        strings();
        arrays();
        functions();
        bigIntegers();
        codes();
        matrices();
    }

    static void strings() throws Exception {
        int[] odd = {'z', 0x80, 0xff, 0x100, 0x161, 0x6100, 0xffff};
        rounds("order and hash", 3000, i -> {
            int length = i % 139, place = RANDOM.nextInt(length + 1);
            String a = text(length, place, odd[i % 7]), b = text(length + i / 7 % 2, place + i / 14 % 2, odd[i / 3 % 7]);
            return mix(mix(a.compareTo(b), b.compareTo(a)), mix(a.hashCode(), a.equals(b) ? 1 : 0));
        });
        rounds("search", 3000, i -> {
            int length = i % 139, place = RANDOM.nextInt(length + 1), start = RANDOM.nextInt(place + 1);
            String a = text(length, place, odd[i % 7]), b = a + '\u20ac', part = a.substring(start, Math.min(length, place + i % 3));
            int from = RANDOM.nextInt(length + 4) - 2;
            return mix(mix(mix(a.indexOf(odd[i / 2 % 7], from), b.indexOf(-1)), mix(a.indexOf(part), b.indexOf(part, from))),
                mix(mix(b.indexOf("c\u20ac", from), b.indexOf("abcabd")), new StringBuilder(b).indexOf(part + 'a', from)));
        });
        rounds("copies", 3000, i -> {
            String a = text(i % 139, RANDOM.nextInt(139), odd[i % 7]);
            char[] target = new char[a.length() + 3];
            a.getChars(i % 4, a.length(), target, i % 5);
            return mix(new String(target, i % 3, target.length - i % 4).hashCode(), Arrays.hashCode(target));
        });
        rounds("encoders", 1500, i -> {
            String a = text(i % 139, RANDOM.nextInt(200), odd[i % 7]);
            CharBuffer source = CharBuffer.wrap(a.toCharArray()).position(Math.min(i % 3, a.length()));
            ByteBuffer target = ByteBuffer.allocate(i % 149);
            (i % 2 == 0 ? ISO_8859_1 : US_ASCII).newEncoder().encode(source, target, true);
            return mix(mix(sum(target.array()), source.position()), mix(sum(a.getBytes(ISO_8859_1)), new String(a.getBytes(UTF_8), UTF_8).hashCode()));
        });
        Method inflate = Class.forName("java.lang.StringLatin1").getDeclaredMethod("inflate", byte[].class, int.class, char[].class, int.class, int.class);
        inflate.setAccessible(true);
        for (int[] range : new int[][] {{0, 0, 4}, {-1, 0, 2}, {0, 3, 2}, {3, 0, 2}, {0, 0, -1}}) {
            char[] target = new char[4];
            attempt("inflate " + Arrays.toString(range), () -> inflate.invoke(null, new byte[] {1, 2, 3, -4}, range[0], target, range[1], range[2]));
            print("inflated", Arrays.hashCode(target));
        }
        attempt("inflate null", () -> inflate.invoke(null, null, 0, new char[1], 0, 1));
    }

    static void arrays() {
        rounds("hash codes", 1000, i -> {
            int n = i % 107;
            boolean[] z = new boolean[n]; char[] c = new char[n]; short[] s = new short[n]; int[] k = new int[n];
            long[] j = new long[n]; float[] f = new float[n]; double[] d = new double[n];
            for (int at = 0; at < n; at++) {
                long r = RANDOM.nextLong();
                z[at] = r < 0; c[at] = (char) r; s[at] = (short) r; k[at] = (int) r; j[at] = r;
                f[at] = Float.intBitsToFloat((int) r | at % 2 * 0x7fc00000);
                d[at] = Double.longBitsToDouble(r | at % 2 * 0x7ff8L << 48);
            }
            return Arrays.hashCode(new int[] {Arrays.hashCode(z), Arrays.hashCode(bytes(n)), Arrays.hashCode(c), Arrays.hashCode(s),
                Arrays.hashCode(i > 990 ? null : k), Arrays.hashCode(j), Arrays.hashCode(f), Arrays.hashCode(d)});
        });
        rounds("mismatches", 1500, i -> {
            int n = i % 139, place = RANDOM.nextInt(n + 1), from = Math.min(n, i % 5);
            byte[] a = bytes(n), b = a.clone();
            char[] c = new char[n], d = new char[n];
            double[] e = new double[n], f = new double[n];
            if (place < n) { b[place] ^= 1; d[place] = 0x100; f[place] = -0.0; }
            long direct = ByteBuffer.wrap(a).mismatch(i % 100 == 0 ? ByteBuffer.allocateDirect(n).put(b).flip() : ByteBuffer.wrap(b));
            return mix(mix(Arrays.mismatch(a, from, n, b, from, n), Arrays.compare(c, d)), mix(Arrays.mismatch(e, f), direct));
        });
    }

    static double[] results(double x) {
        return new double[] {Math.sin(x), Math.cos(x), Math.tan(x), Math.exp(x), Math.log(x), Math.pow(x, 1.7), Math.pow(x, 2), Math.pow(x, 0.5)};
    }

    static void functions() {
        double[] inputs = RANDOM.doubles(300).map(x -> Math.scalb(x - 0.3, RANDOM.nextInt(40) - 20)).toArray();
        double[][] first = Arrays.stream(inputs).mapToObj(Kernels::results).toArray(double[][]::new);
        int far = 0, changed = 0;
        for (int i = 0; i < inputs.length; i++) {
            double x = inputs[i];
            double[] strict = {StrictMath.sin(x), StrictMath.cos(x), StrictMath.tan(x), StrictMath.exp(x), StrictMath.log(x),
                StrictMath.pow(x, 1.7), StrictMath.pow(x, 2), StrictMath.pow(x, 0.5)};
            for (int k = 0; k < strict.length; k++) if (Math.abs(bits(strict[k]) - bits(first[i][k])) > 1) far++;
        }
        for (int i = 0; i < HOT; i++) if (!Arrays.equals(results(inputs[i % 300]), first[i % 300])) changed++;
        print("results that are too far off, and that change with the tier", far, changed);
        // A float's precision hides the last place, which the specification leaves open.
        for (double x : SPECIAL) {
            StringBuilder line = new StringBuilder();
            for (double result : results(x)) line.append(' ').append(Float.floatToIntBits((float) result));
            for (double y : SPECIAL) line.append(' ').append(Float.floatToIntBits((float) Math.pow(x, y)));
            print("special " + bits(x), line);
        }
        rounds("whole powers", 15 * 13, i -> (long) Math.pow(i % 15 - 7, i / 15));
        rounds("inverse sines", 4000, i -> {
            double x = i < SPECIAL.length ? SPECIAL[i] : Math.scalb(2 * RANDOM.nextDouble() - 1, i % 4 == 0 ? -(i % 61) : 0);
            return mix(bits(StrictMath.asin(x)), bits(StrictMath.acos(x)));
        });
        rounds("remainders and fused products", 3000, i -> {
            int n = SPECIAL.length;
            double x = i < n * n ? SPECIAL[i % n] : Math.scalb(RANDOM.nextDouble() - 0.5, RANDOM.nextInt(i % 2 == 0 ? 30 : 1000));
            double y = i < n * n ? SPECIAL[i / n] : RANDOM.nextDouble() - 0.5;
            return mix(mix(bits(x % y), bits((float) x % (float) y)), mix(bits(Math.fma(x, y, -x * y)), bits(Math.fma((float) x, (float) y, 1e-9f))));
        });
    }

    /** All ones carry the furthest. */
    static BigInteger number(int ints, int kind) {
        return kind % 3 == 0 ? BigInteger.ONE.shiftLeft(32 * ints).subtract(BigInteger.ONE) : new BigInteger(32 * ints, RANDOM).setBit(32 * ints - 1 - kind % 32);
    }

    static void bigIntegers() throws Exception {
        rounds("products", 600, i -> {
            BigInteger a = number(1 + i % 137, i), b = number(1 + i % 11 * (i % 8), i / 3);
            return mix(a.multiply(b).hashCode(), a.multiply(a).hashCode());
        });
        show("a long product", () -> number(20_000, 1).multiply(number(70, 0)).hashCode());
        rounds("shifts", 1000, i -> {
            BigInteger a = number(1 + i % 41, i);
            return mix(a.shiftLeft(i % 67).hashCode(), mix(a.shiftRight(i % 67).hashCode(), a.negate().shiftRight(i % 37).hashCode()));
        });
        rounds("modular powers", 140, i -> {
            int ints = i < 136 ? 1 + i / 2 : new int[] {129, 511, 512, 514}[i - 136];
            BigInteger modulus = number(ints, i).setBit(0);
            return (i % 5 == 0 ? modulus.subtract(BigInteger.ONE) : number(ints, i + 1)).modPow(BigInteger.valueOf(i < 136 ? 60_013 + i : 5), modulus).hashCode();
        });
        Method mulAdd = BigInteger.class.getDeclaredMethod("mulAdd", int[].class, int[].class, int.class, int.class, int.class);
        mulAdd.setAccessible(true);
        rounds("multiples", 14, i -> {
            int[] total = RANDOM.ints(16).toArray();
            return mix((Integer) mulAdd.invoke(null, total, RANDOM.ints(14).toArray(), i % 3, i, -1 - i / 7), Arrays.hashCode(total));
        });
    }

    static void codes() {
        rounds("Base64", 1200, i -> {
            byte[] plain = bytes(i < 1197 ? i % 211 : 100_000 + i);
            byte[] coded = (i % 3 == 0 ? Base64.getEncoder() : i % 3 == 1 ? Base64.getUrlEncoder().withoutPadding() : Base64.getMimeEncoder()).encode(plain);
            long digest = sum(coded);
            if (i % 4 == 0 && coded.length > 0) coded[RANDOM.nextInt(coded.length)] = (byte) "=-+_/@[`{:\n\u00c1".charAt(i / 4 % 12);
            byte[] target = new byte[plain.length + 9];
            Arrays.fill(target, (byte) 7);
            return mix(digest, (i % 3 == 0 ? Base64.getDecoder() : i % 3 == 1 ? Base64.getUrlDecoder() : Base64.getMimeDecoder()).decode(coded, target)) + sum(target);
        });
        byte[] data = bytes(140_000);
        ByteBuffer direct = ByteBuffer.allocateDirect(data.length).put(data);
        for (Checksum checksum : new Checksum[] {new CRC32(), new CRC32C(), new Adler32()}) {
            rounds(checksum.getClass().getName(), 300, i -> {
                int length = i < 297 ? i * (1 + i % 2 * 6) : 139_000 + i;
                checksum.update(data, i % 9, length);
                checksum.update(direct.limit(i % 7 + length).position(i % 7));
                return checksum.getValue();
            });
        }
    }

    static long shape(Object array) {
        if (array == null) return 0;
        long digest = mix(array.getClass().getName().hashCode(), java.lang.reflect.Array.getLength(array));
        if (array instanceof Object[] rows) {
            for (int i = 0; i < rows.length; i++) digest = mix(digest, i > 0 && rows[i] != null && rows[i] == rows[i - 1] ? -1 : shape(rows[i]));
        }
        return digest;
    }

    static void matrices() {
        rounds("small matrices", 4000, i -> {
            int n = i < 3900 ? i % 4 : i % 4 - 1;
            int[][] local = new int[2][2];
            local[i & 1][1] = i;
            return mix(mix(shape(new long[3][n]), shape(new String[2][2][n][])), mix(shape(new byte[0][n]), local[0][1] - local[1][0]));
        });
        rounds("matrices", 600, i -> shape(i % 2 == 0 ? new char[i % 23 - 1][i % 13 - 1] : new Object[i % 5][i % 7][i % 3]));
        int[][] large = new int[70_000][3];
        for (int i = 0; i < large.length; i++) large[i][i % 3] = i;
        churn(2000);
        print("a large matrix", Arrays.deepHashCode(large), shape(new byte[3][300_000]));
    }
}
