// flags: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
import static java.nio.charset.StandardCharsets.*;
import static support.Check.*;

import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import jdk.internal.misc.Unsafe;

/** Each intrinsic gets hot on ordinary operands, and then meets those that it must turn away. */
public class Intrinsics {
    static final Unsafe U = Unsafe.getUnsafe();
    static final Class<?>[] CLASSES = {Object.class, String.class, int.class, void.class, int[].class, Object[].class,
        String[][].class, List.class, List[].class, Runnable.class, Thread.State.class, Cell.class, Number.class};
    static final Object[] OBJECTS = {"s", 1, new int[2], new String[3][], new List<?>[1], List.of(), new Cell(), null};
    static final double[] DOUBLES = {0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 1e300, 4503599627370497.0, Double.MIN_VALUE,
        Double.NaN, Double.NEGATIVE_INFINITY};
    static final long[] LONGS = {0, 1, -1, 0x80, Integer.MIN_VALUE, Integer.MAX_VALUE, 1L << 32, Long.MIN_VALUE, Long.MAX_VALUE};

    static class Cell implements Cloneable {
        byte small; boolean flag; long large; Object next;
        static int shared;
        public Cell clone() throws CloneNotSupportedException { return (Cell) super.clone(); }
    }
    static class Plain { public Object clone() throws CloneNotSupportedException { return super.clone(); } }
    static final long LARGE = U.objectFieldOffset(Cell.class, "large"), NEXT = U.objectFieldOffset(Cell.class, "next");

    /** The last rounds pass what the earlier ones never did. */
    static boolean late(int i) { return i > HOT - 400; }

    static void phases(String label, Round round) {
        hot(label, i -> {
            try {
                return round.run(i);
            } catch (RuntimeException | CloneNotSupportedException | InstantiationException thrown) {
                return thrown.getClass().getName().hashCode();
            }
        });
    }

    static String text(int length, int seed, int odd) {
        char[] characters = new char[length];
        for (int k = 0; k < length; k++) characters[k] = (char) (k == seed % 41 ? odd : 'a' + k % 3);
        return new String(characters);
    }

    static long bits(double value) { return Double.doubleToLongBits(value); }
    static int bit(boolean value) { return value ? 1 : 0; }

    public static void main(String[] args) {
        numbers();
        classes();
        copies();
        strings();
        memory();
    }

    static void numbers() {
        hot("rounding", i -> {
            double d = DOUBLES[i % DOUBLES.length];
            return mix(mix(bits(Math.floor(d)), bits(Math.ceil(d))), mix(bits(Math.rint(d)), bits(Math.sqrt(d))))
                + bits(Math.abs(d)) + bits(Math.abs((float) d)) + bits(Math.fma(d, 3.0, 1e-17));
        });
        hot("bits", i -> {
            long a = LONGS[i % LONGS.length], b = LONGS[i / 9 % LONGS.length];
            int x = (int) a, y = (int) b;
            long[] all = {Long.numberOfLeadingZeros(a), Long.numberOfTrailingZeros(a), Long.bitCount(a), Long.reverseBytes(a),
                Long.rotateLeft(a, i), Long.rotateRight(a, i), Math.multiplyHigh(a, b), Math.min(a, b), Math.max(a, b), Math.abs(a),
                Integer.numberOfLeadingZeros(x), Integer.numberOfTrailingZeros(x), Integer.bitCount(x), Integer.reverseBytes(x),
                Integer.rotateLeft(x, i), Integer.rotateRight(x, i), Math.min(x, y), Math.max(x, y), Math.abs(x),
                Float.floatToRawIntBits(Float.intBitsToFloat(x >>> 2)), Double.doubleToRawLongBits(Double.longBitsToDouble(a >>> 2))};
            return Arrays.hashCode(all);
        });
        phases("checkIndex", i -> late(i) ? Objects.checkIndex(i % 7 - 3, i % 5 - 2) : Objects.checkIndex(i % 7, 7));
    }

    static void classes() {
        phases("class queries", i -> {
            Class<?> c = CLASSES[i % CLASSES.length];
            return bit(c.isArray()) + 2 * bit(c.isPrimitive()) + 4 * bit(c.isInterface()) + 8 * bit(c.isHidden())
                + 16L * c.getModifiers() + ((long) String.valueOf(c.getSuperclass()).hashCode() << 20);
        });
        phases("isAssignableFrom", i -> bit(CLASSES[i % 13].isAssignableFrom(late(i) && i % 9 == 0 ? null : CLASSES[i / 13 % 13])));
        phases("of constants", i -> {
            Class<?> c = CLASSES[i % 13];
            return bit(Object.class.isAssignableFrom(c)) + 2 * bit(int.class.isAssignableFrom(c)) + 4 * bit(Object[].class.isAssignableFrom(c))
                + 8 * bit(c.isAssignableFrom(int.class)) + 16 * bit(int.class.isInstance(OBJECTS[i % 8]));
        });
        phases("isInstance", i -> bit(CLASSES[i % 13].isInstance(OBJECTS[i % 8])));
        phases("cast", i -> bit(CLASSES[late(i) ? i % 13 : 0].cast(OBJECTS[i % 8]) == null));
        phases("newArray", i -> {
            Object array = Array.newInstance(CLASSES[late(i) ? i % 13 : i % 3], late(i) ? i % 5 - 1 : i % 5);
            return array.getClass().getName().hashCode() + Array.getLength(array);
        });
        phases("getLength", i -> Array.getLength(OBJECTS[late(i) ? i % 8 : 2 + i % 3]));
        phases("allocateInstance", i -> U.allocateInstance(CLASSES[late(i) ? i % 13 : 11]).getClass().getName().hashCode());
        phases("identity hash", i -> {
            Object object = i % 3 == 0 ? new Object() : OBJECTS[6];
            int before = object.hashCode();
            synchronized (object) {
                return bit(before == System.identityHashCode(object)) + System.identityHashCode(OBJECTS[7]);
            }
        });
        WeakReference<Object> weak = new WeakReference<>(OBJECTS[6]);
        phases("references", i -> bit(weak.get() == OBJECTS[i % 8]) + 2 * bit(weak.refersTo(OBJECTS[i % 8])));
    }

    static void copies() {
        phases("overlapping copy", i -> {
            short[] array = {1, 2, 3, 4, 5, 6, 7, 8, 9};
            int from = late(i) && i % 11 == 0 ? Integer.MAX_VALUE : i % 4, count = late(i) ? i % 13 - 2 : i % 6;
            System.arraycopy(array, from, array, i / 4 % 4 - bit(late(i)), count);
            return Arrays.hashCode(array);
        });
        phases("reference copy", i -> {
            Object[] from = i % 2 == 0 ? new String[] {"a", "b", "c"} : new Object[] {"a", late(i) ? 1 : "b", "c"};
            Object[] to = i % 3 == 0 ? new String[3] : new Object[3];
            try {
                System.arraycopy(from, 0, to, 0, 3);
            } catch (ArrayStoreException partial) {
                to[2] = "stopped";
            }
            return Arrays.hashCode(to);
        });
        phases("copy of anything", i -> {
            System.arraycopy(new int[] {i, i}, 0, OBJECTS[late(i) ? i % 8 : 2], 0, 1);
            return ((int[]) OBJECTS[2])[0];
        });
        phases("clone", i -> {
            Cell cell = new Cell();
            cell.small = (byte) i; cell.large = -i; cell.next = new long[] {i, 2, 3}.clone();
            Cell copy = cell.clone();
            cell.large = 0;
            if (late(i) && i % 2 == 0) new Plain().clone();
            Object[] strings = new String[] {"x"};
            return copy.small + copy.large * 7 + ((long[]) copy.next)[0] + bit(strings.clone() instanceof String[]);
        });
    }

    static void strings() {
        int[] odd = {'b', 'z', 0x7f, 0x80, 0xff, 0x100, 0x20ac};
        hot("equals and compareTo", i -> {
            String a = text(i % 43, i / 43, odd[i % 7]), b = text(i % 43 + bit(i % 17 == 0), i / 86, odd[i / 2 % 7]);
            return mix(mix(bit(a.equals(b)), a.compareTo(b)), a.hashCode());
        });
        hot("indexOf", i -> {
            String a = text(i % 43, i / 43, odd[i % 7]);
            return mix(mix(a.indexOf(odd[i / 3 % 7], i % 47 - 2), a.indexOf("cz", i % 45 - 1)), a.indexOf(text(i % 5, i, 'z')));
        });
        hot("conversions", i -> {
            String a = text(i % 43, i / 43, odd[i % 7]);
            long digest = mix(Arrays.hashCode(a.toCharArray()), new StringBuilder("\u20ac").append(a).substring(1).hashCode());
            for (var charset : List.of(UTF_8, ISO_8859_1, US_ASCII)) {
                digest = mix(mix(digest, new String(a.getBytes(charset), charset).hashCode()), charset.encode(a).hashCode());
            }
            return digest;
        });
        hot("mismatch", i -> {
            long[] a = new long[i % 19], b = new long[i % 19];
            byte[] c = new byte[i % 53], d = new byte[i % 53];
            if (i % 23 < a.length) b[i % 23] = 1L << i;
            if (i % 59 < c.length) d[i % 59] = 1;
            return mix(mix(Arrays.mismatch(a, b), Arrays.mismatch(c, d)), bit(Arrays.equals(c, late(i) && i % 2 == 0 ? null : d)));
        });
    }

    static void memory() {
        Cell cell = new Cell();
        hot("fields by offset", i -> {
            cell.large = i;
            U.putLongRelease(cell, LARGE, U.getLong(cell, LARGE) * 3);
            long before = cell.large, added = U.getAndAddLong(cell, LARGE, 5);
            Object old = U.getAndSetReference(cell, NEXT, OBJECTS[i % 2]);
            return mix(mix(before, added), cell.large) + Objects.hashCode(old) + cell.next.hashCode();
        });
        hot("wide access to bytes", i -> {
            byte[] bytes = new byte[24];
            bytes[i % 24] = (byte) i;
            U.putIntUnaligned(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET + 3L, i * 0x01020304);
            bytes[4] = 9;
            return mix(U.getLongUnaligned(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET + 1L), bytes[5]);
        });
        long address = U.allocateMemory(16);
        hot("raw memory", i -> {
            U.putLong(address, i * 0x0102030405L);
            U.putByte(address + 1, (byte) -3);
            return U.getInt(address) + U.getChar(address) + U.getShort(null, address + 2);
        });
        U.freeMemory(address);
        long[] start = {System.nanoTime(), System.currentTimeMillis()};
        hot("clocks", i -> {
            long first = System.nanoTime(), second;
            do {
                second = System.nanoTime();
            } while (second == first);
            long waited = System.currentTimeMillis() - start[1];
            return first >= start[0] && second > first && waited > -60_000 && waited < 3_600_000 ? 1 : 0;
        });
    }
}
