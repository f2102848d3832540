// flags: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED -XX:CompileCommand=quiet
// flags: -XX:CompileCommand=exclude,*security/*.* -XX:CompileCommand=exclude,*crypto/*.* -XX:CompileCommand=exclude,*asm/*.*
import static java.nio.charset.StandardCharsets.*;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.ref.*;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;
import jdk.internal.misc.Unsafe;

/**
 * Calls every intrinsic and substitute with random operands. The {@code intrinsics} suite and fuzz target load this one
 * class, and compare {@link #run} in each tier with the interpreter. Where the tiers share a kernel, plain code or an
 * identity checks it too.
 */
public class LibraryCalls implements Cloneable {
    static final int FAMILIES = 16;
    static final Unsafe U = Unsafe.getUnsafe();
    static final long NATIVE = U.allocateMemory(64), NEXT = U.objectFieldOffset(LibraryCalls.class, "next");
    static final Class<?>[] CLASSES = {Object.class, LibraryCalls.class, String.class, int[].class, Object[].class,
        String[][].class, List.class, Number.class, int.class, void.class, null};
    static final Object[] OBJECTS = {new int[2], new String[3][], "s", 1, List.of(), new LibraryCalls(), null};
    static final double[] REALS = {0.0, -0.0, 0.5, -1.5, 2, 1e300, Double.MIN_VALUE, Double.NaN, Double.NEGATIVE_INFINITY};
    static final String ODD = "z\u007f\u0080\u00ff\u0100\u6100\u20ac";
    static final MethodHandle CHOICE = MethodHandles.guardWithTest(MethodHandles.identity(boolean.class),
        MethodHandles.dropArguments(MethodHandles.constant(int.class, 3), 0, boolean.class),
        MethodHandles.dropArguments(MethodHandles.constant(int.class, 4), 0, boolean.class));

    static long state, digest;
    /** Whether operands may be of the kinds that an intrinsic turns away. */
    static boolean isWild;
    long number;
    Object next;

    public static void main(String[] arguments) {
        for (int family = 0; family < FAMILIES; family++) {
            long sum = 0;
            for (int call = 0, calls = family < 11 ? 400 : 30; call < calls; call++) {
                try {
                    sum = sum * 31 + run(2 * family + (call > calls * 3 / 4 ? 1 : 0), call);
                } catch (Throwable thrown) {
                    if (thrown instanceof AssertionError error) throw error;
                    sum = sum * 31 + thrown.getClass().getName().hashCode();
                }
            }
            System.out.println("family " + family + ": " + sum);
        }
    }

    /** The lowest bit of {@code choice} asks for wild operands, and the others name the family. */
    public static long run(int choice, long seed) throws Throwable {
        state = seed;
        digest = 0;
        isWild = (choice & 1) != 0;
        switch ((choice >>> 1) % FAMILIES) {
            case 0 -> order();
            case 1 -> search();
            case 2 -> coding();
            case 3 -> hashes();
            case 4 -> ranges();
            case 5 -> numbers();
            case 6 -> boxes();
            case 7 -> classes();
            case 8 -> objects();
            case 9 -> memory();
            case 10 -> atomics();
            case 11 -> products();
            case 12 -> checksums();
            case 13 -> base64();
            case 14 -> digests();
            default -> ciphers();
        }
        return digest;
    }

    static long any() {
        long mixed = state += 0x9e3779b97f4a7c15L;
        mixed = (mixed ^ mixed >>> 30) * 0xbf58476d1ce4e5b9L;
        return mixed ^ mixed >>> 29;
    }

    static int below(int end) { return (int) ((any() >>> 1) % end); }
    static int length() { return below(below(3) == 0 ? 300 : 20); }
    static int upTo(int last) { return isWild && below(4) == 0 ? (int) (any() >> below(64)) : below(last + 1); }
    static <T> T orNull(T value) { return isWild && below(8) == 0 ? null : value; }
    static <T> T oneOf(T[] all, int tame) { return all[below(isWild ? all.length : tame)]; }
    static double real() { return below(4) == 0 ? REALS[below(REALS.length)] : (int) any() / (double) (1L << below(40)); }

    static void see(long value) { digest = (digest ^ value) * 0x100000001b3L + (digest >>> 31); }
    static void see(boolean value) { see(value ? 1 : 2); }
    static void see(double value) { see(Double.doubleToLongBits(value)); }
    static void see(byte[] bytes) { for (byte b : bytes) see(b); }
    static void see(String text) { for (int i = 0; i < text.length(); i++) see(text.charAt(i)); }

    static void check(long found, long expected) {
        if (found != expected) throw new AssertionError(found + " is not " + expected);
        see(found);
    }

    static void check(byte[] found, byte[] expected) {
        check(found.length, expected.length);
        for (int i = 0; i < found.length; i++) check(found[i], expected[i]);
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) bytes[i] = (byte) any();
        return bytes;
    }

    static char[] characters(int length) {
        char[] characters = new char[length];
        for (int i = 0; i < length; i++) characters[i] = (char) ('a' + i % 3);
        for (int odd = below(3); odd > 0 && length > 0; odd--) characters[below(length)] = ODD.charAt(below(7));
        return characters;
    }

    static void order() {
        char[] x = characters(length()), y = characters(below(2) == 0 ? x.length : length());
        int same = 0, hash = 0;
        while (same < x.length && same < y.length && x[same] == y[same]) same++;
        int order = same < x.length && same < y.length ? x[same] - y[same] : x.length - y.length;
        for (char c : x) hash = 31 * hash + c;
        String a = new String(x), b = new String(y);
        check(a.equals(b) ? 1 : 0, order == 0 ? 1 : 0);
        check(a.hashCode(), hash);
        check(Arrays.mismatch(x, y), order == 0 ? -1 : same);
        check(a.compareTo(orNull(b)), order);
    }

    static int find(String text, String wanted, int from) {
        for (int at = Math.max(from, 0); at <= text.length() - wanted.length(); at++) {
            int same = 0;
            while (same < wanted.length() && text.charAt(at + same) == wanted.charAt(same)) same++;
            if (same == wanted.length()) return at;
        }
        return -1;
    }

    static void search() {
        String text = new String(characters(1 + length()));
        int start = below(text.length()), from = upTo(start);
        String part = text.substring(start, start + 1 + below(text.length() - start));
        if (below(3) == 0) part += ODD.charAt(below(7));
        char one = ODD.charAt(below(7));
        check(text.indexOf(one, from), find(text, String.valueOf(one), from));
        check(text.indexOf(orNull(part), from), find(text, part, from));
    }

    static void coding() {
        char[] source = characters(length()), target = new char[source.length + 3];
        int from = upTo(source.length / 4);
        String text = new String(source, from, upTo(source.length - source.length / 4));
        for (int i = 0; i < text.length(); i++) check(text.charAt(i), source[from + i]);
        byte[] latin = text.getBytes(ISO_8859_1), ascii = US_ASCII.encode(text).array();
        for (int i = 0; i < text.length(); i++) {
            check(latin[i] & 0xff, text.charAt(i) > 0xff ? '?' : text.charAt(i));
            check(ascii[i], text.charAt(i) > 0x7f ? '?' : text.charAt(i));
        }
        check(new String(text.getBytes(UTF_8), UTF_8).compareTo(text), 0);
        see(new StringBuilder().append('\u20ac').append(text).reverse().toString());
        text.getChars(upTo(text.length() / 2), text.length(), orNull(target), upTo(3));
        for (char c : target) see(c);
    }

    static void hashes() {
        int n = length();
        boolean[] z = new boolean[n]; byte[] b = new byte[n]; char[] c = new char[n]; short[] s = new short[n];
        int[] k = new int[n]; long[] j = new long[n]; float[] f = new float[n]; double[] d = new double[n];
        int[] expected = {1, 1, 1, 1, 1, 1, 1, 1};
        for (int i = 0; i < n; i++) {
            int[] codes = {Boolean.hashCode(z[i] = any() < 0), b[i] = (byte) any(), c[i] = (char) any(), s[i] = (short) any(),
                k[i] = (int) any(), Long.hashCode(j[i] = any()), Float.hashCode(f[i] = (float) real()), Double.hashCode(d[i] = real())};
            for (int type = 0; type < 8; type++) expected[type] = 31 * expected[type] + codes[type];
        }
        int[] found = {Arrays.hashCode(z), Arrays.hashCode(b), Arrays.hashCode(c), Arrays.hashCode(s), Arrays.hashCode(k),
            Arrays.hashCode(j), Arrays.hashCode(f), Arrays.hashCode(d)};
        for (int type = 0; type < 8; type++) check(found[type], expected[type]);
        see(Arrays.hashCode(orNull(k)));
    }

    static void ranges() {
        byte[] a = bytes(2 + length()), b = a.clone();
        int place = below(a.length), half = a.length / 2;
        b[place] ^= below(2) << below(8);
        check(Arrays.mismatch(a, b), a[place] == b[place] ? -1 : place);
        see(Arrays.equals(a, orNull(b)));
        System.arraycopy(a, upTo(half), below(2) == 0 ? a : orNull(b), upTo(half), upTo(half));
        Arrays.fill(b, upTo(half), half + upTo(half), (byte) place);
        see(Arrays.copyOfRange(b, below(isWild ? 2 * a.length : half), half + below(a.length)));
        see(a);
        Object[] from = {"a", oneOf(OBJECTS, 7), "c"}, to = isWild && below(2) == 0 ? new String[4] : new Object[4];
        System.arraycopy(from, upTo(1), to, upTo(2), upTo(2));
        for (Object copied : Arrays.copyOf(to, 5)) see(copied == from[1]);
    }

    static void near(double found, double strict) {
        check(Math.abs(Double.doubleToLongBits(found) - Double.doubleToLongBits(strict)) >> 1, 0);
    }

    static void numbers() {
        double x = real(), y = real();
        near(Math.sin(x), StrictMath.sin(x));
        near(Math.cos(x), StrictMath.cos(x));
        near(Math.tan(x), StrictMath.tan(x));
        near(Math.exp(x), StrictMath.exp(x));
        near(Math.log(x), StrictMath.log(x));
        near(Math.pow(x, y), StrictMath.pow(x, y));
        near(Math.pow(x, 2), x * x);
        see(Math.fma(x, y, -x * y));
        see(Math.fma((float) x, (float) y, 1e-9f));
        see(Objects.checkIndex(upTo(6), 7 + upTo(3)));
        see(Objects.checkIndex((long) upTo(6) << 31, 7L + upTo(3) << 31));
    }

    static void boxes() {
        int value = below(400) - 200, rounds = below(4);
        Integer sum = value, first = sum;
        Long wide = (long) value;
        Short narrow = (short) value;
        Character letter = (char) value;
        for (int i = 0; i < rounds; i++) {
            sum += narrow;
            wide -= letter++;
            if (isWild && below(8) == 0) OBJECTS[3] = sum;
        }
        OBJECTS[3] = 1;
        see(sum + wide + letter);
        // Only the small ones must be shared.
        if (isWild && Math.abs(value) < 128) check(first == Integer.valueOf(value) && narrow == Short.valueOf((short) value) ? 1 : 0, 1);
        see((int) orNull(sum));
    }

    static void classes() throws Throwable {
        Class<?> c = oneOf(CLASSES, 8), other = oneOf(CLASSES, 10);
        Object object = oneOf(OBJECTS, 7);
        see(c.isArray()); see(c.isPrimitive()); see(c.isInterface()); see(c.isHidden()); see(c.getModifiers());
        see(String.valueOf(c.getSuperclass()));
        see(c.isInstance(object));
        see(c.isAssignableFrom(other));
        see(MethodHandles.lookup().lookupClass() == c);
        see(LibraryCalls.class.getDeclaredField("state").getLong(null));
        see((int) CHOICE.invokeExact(isWild && below(2) == 0));
        switch (below(4)) {
            case 0 -> see((isWild ? c : Object.class).cast(object) == null);
            case 1 -> see(Array.newInstance(c, below(5) - (isWild ? 1 : 0)).getClass().getName());
            case 2 -> see(Array.getLength(oneOf(OBJECTS, 2)));
            default -> see(U.allocateInstance(isWild ? c : LibraryCalls.class).getClass().getName());
        }
    }

    static void objects() throws Throwable {
        LibraryCalls object = new LibraryCalls();
        object.number = any();
        object.next = oneOf(OBJECTS, 7);
        LibraryCalls copy = (LibraryCalls) object.clone();
        object.number = 0;
        see(copy.number);
        see(copy.next == object.next);
        if (below(2) == 0) synchronized (copy) { check(copy.hashCode() - System.identityHashCode(copy), 0); }
        see(System.identityHashCode(orNull(object)) == object.hashCode());
        Reference<Object> weak = new WeakReference<>(object), phantom = new PhantomReference<>(object.next, null);
        if (below(4) == 0) weak.clear();
        see(weak.get() == object); see(weak.refersTo(null)); see(phantom.get() == null); see(phantom.refersTo(oneOf(OBJECTS, 7)));
        see(Thread.holdsLock(Thread.currentThread()));
        Thread.onSpinWait();
        Reference.reachabilityFence(object);
    }

    static void memory() {
        byte[] array = below(2) == 0 ? new byte[64] : null;
        long start = array == null ? NATIVE : Unsafe.ARRAY_BYTE_BASE_OFFSET, at = start + 8 * below(6), odd = at + below(8);
        for (int word = 0; word < 64; word += 8) U.putLong(array, start + word, any());
        see(U.getLongUnaligned(array, odd)); see(U.getIntUnaligned(array, odd)); see(U.getCharUnaligned(array, odd));
        U.putShortUnaligned(array, odd, (short) any());
        U.loadFence();
        see(U.getByte(array, odd)); see(U.getShortVolatile(array, at)); see(U.getCharAcquire(array, at + 2));
        U.putByteVolatile(array, odd, (byte) any());
        U.putCharRelease(array, at + 4, (char) any());
        U.storeFence();
        see(U.getIntOpaque(array, at + 4)); see(U.getLongAcquire(array, at));
        U.putFloatOpaque(array, at, (float) real());
        U.putDoubleVolatile(array, at + 8, real());
        U.fullFence();
        see(U.getFloatVolatile(array, at)); see(U.getDouble(array, at + 8));
        U.putBooleanRelease(array, odd, any() < 0);
        U.storeStoreFence();
        see(U.getBooleanOpaque(array, odd));
    }

    static void atomics() {
        long[] array = {below(2), below(2)};
        long at = Unsafe.ARRAY_LONG_BASE_OFFSET + 8L * below(2);
        see(U.compareAndSetLong(array, at, below(2), below(2))); see(U.compareAndExchangeLongAcquire(array, at, below(2), 1));
        see(U.compareAndExchangeIntRelease(array, at, below(2), 0)); see(U.getAndAddIntAcquire(array, at + 4, (int) any()));
        for (int seen; !U.weakCompareAndSetIntPlain(array, at, seen = U.getInt(array, at), seen + 3); ) Thread.onSpinWait();
        see(U.getAndSetLongRelease(array, at, any())); see(U.getAndAddLong(array, at, any())); see(U.getAndSetInt(array, at, 5));
        see(array[0] - array[1]);
        LibraryCalls holder = new LibraryCalls();
        U.putReferenceRelease(holder, NEXT, oneOf(OBJECTS, 2));
        see(U.compareAndSetReference(holder, NEXT, oneOf(OBJECTS, 2), oneOf(OBJECTS, 2)));
        see(U.compareAndExchangeReference(holder, NEXT, OBJECTS[0], holder) == OBJECTS[1]);
        see(U.getAndSetReference(holder, NEXT, array) == holder);
        see(U.getReferenceAcquire(holder, NEXT) == holder.next);
    }

    /** Runs of ones carry the furthest. */
    static BigInteger big() {
        byte[] bytes = bytes(1 + length());
        if (below(2) == 0) Arrays.fill(bytes, below(2) * below(bytes.length), bytes.length, (byte) -1);
        return new BigInteger(1, bytes).setBit(0);
    }

    /** The library divides in its own code. */
    static void products() {
        BigInteger a = big(), b = big(), modulus = big(), square = a.multiply(a);
        check(a.multiply(b).add(square).divide(a).toByteArray(), a.add(b).toByteArray());
        check(a.modPow(BigInteger.valueOf(5), modulus).toByteArray(), square.multiply(square).multiply(a).mod(modulus).toByteArray());
        int bits = below(100);
        check(a.shiftLeft(bits).toByteArray(), a.multiply(BigInteger.ZERO.setBit(bits)).toByteArray());
        check(a.shiftRight(bits).toByteArray(), a.divide(BigInteger.ZERO.setBit(bits)).toByteArray());
    }

    static void checksums() {
        byte[] data = bytes(length() * (1 + below(4)));
        int from = upTo(data.length / 2), count = upTo(data.length / 2), first = below(256);
        for (Checksum whole : new Checksum[] {new CRC32(), new CRC32C(), new Adler32()}) {
            whole.update(first);
            whole.update(orNull(data), from, count);
            long sum = whole.getValue();
            whole.reset();
            whole.update(first);
            for (int i = 0; i < count; i++) whole.update(data[from + i]);
            check(sum, whole.getValue());
        }
    }

    static void base64() {
        byte[] plain = bytes(1 + length());
        boolean isUrl = below(2) == 0;
        byte[] coded = (isUrl ? Base64.getUrlEncoder() : Base64.getEncoder()).encode(plain);
        see(coded);
        if (isWild) coded[below(coded.length)] = (byte) any();
        byte[] decoded = (isUrl ? Base64.getUrlDecoder() : Base64.getDecoder()).decode(coded);
        if (isWild) see(decoded); else check(decoded, plain);
    }

    static void digests() throws Exception {
        MessageDigest digest = MessageDigest.getInstance(oneOf(new String[] {"MD5", "SHA-1", "SHA-256", "SHA-512"}, 4));
        byte[] data = bytes(2 * length()), whole = digest.digest(data);
        int first = upTo(data.length);
        digest.update(data, 0, first);
        digest.update(data, first, data.length - first);
        check(digest.digest(), whole);
    }

    /** Parts of a few bytes go a block at a time, so they check the code for whole vectors. */
    static void ciphers() throws Exception {
        String mode = oneOf(new String[] {"ECB", "CBC", "CTR", "GCM"}, 4);
        byte[] plain = bytes(16 * below(45) + (mode.endsWith("B") || mode.equals("CBC") ? 0 : below(16))), start = bytes(16);
        if (below(2) == 0) Arrays.fill(start, 8 * below(2), 15, (byte) -1);
        var key = new SecretKeySpec(bytes(16 + 8 * below(3)), "AES");
        var parameters = mode.equals("ECB") ? null : mode.equals("GCM") ? new GCMParameterSpec(128, start) : new IvParameterSpec(start);
        Cipher cipher = Cipher.getInstance("AES/" + mode + "/NoPadding");
        cipher.init(Cipher.ENCRYPT_MODE, key, parameters);
        byte[] secret = cipher.doFinal(plain), restored = new byte[plain.length];
        see(secret);
        cipher.init(Cipher.DECRYPT_MODE, key, parameters);
        int done = 0, step = below(2) == 0 ? 1 + below(20) : 1000;
        for (int at = 0; at < secret.length; at += step) done += cipher.update(secret, at, Math.min(step, secret.length - at), restored, done);
        cipher.doFinal(restored, done);
        check(restored, plain);
    }
}
