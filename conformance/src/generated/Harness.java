import java.lang.invoke.*;
import java.lang.reflect.*;
import java.nio.ByteOrder;
import java.util.*;
import java.util.function.*;

/**
 * Runs generated programs, which extend it, and prints a line for each: a digest for each of its tests.
 * No method named `opaque…` is compiled, so the optimizer cannot see what it passes or does.
 */
public class Harness {
    private static final int ROUNDS = 128, INPUTS = 1024;

    /** The round. */
    static int t;

    static boolean booleanStatic;
    static byte byteStatic;
    static short shortStatic;
    static char charStatic;
    static int intStatic;
    static long longStatic;
    static float floatStatic;
    static double doubleStatic;
    static volatile boolean booleanVolatile;
    static volatile byte byteVolatile;
    static volatile short shortVolatile;
    static volatile char charVolatile;
    static volatile int intVolatile;
    static volatile long longVolatile;
    static volatile float floatVolatile;
    static volatile double doubleVolatile;
    static Cell first, second;
    /** It grows old, and what it refers to lives on into the next round. */
    static final Cell ELDER = new Cell(3);
    static Object kept;
    static Object[] mixed;

    /** "Aa" and "BB" have one hash code. */
    static final String[] WORDS = {"Aa", "BB", "", "a", "caf\u00e9", "\u20acuro", "\ud83d\ude00", "0123456789abcdefgh"};
    static final Mode[] MODES = Mode.values();

    enum Mode { NORTH, EAST, SOUTH, WEST }

    record Pair(int left, long right) {
        Pair plus(Pair other) { return new Pair(left + other.left, right - other.right); }
    }

    static final class Cell implements Cloneable {
        final int born;
        boolean booleanField;
        byte byteField;
        short shortField;
        char charField;
        int intField;
        long longField;
        float floatField;
        double doubleField;
        Cell next;

        Cell(int seed) {
            born = intField = seed;
            byteField = (byte) seed;
            charField = (char) -seed;
            doubleField = -(double) seed;
        }

        Cell following() { return next == null ? this : next; }

        int combine(int x, int y) { return intField += x ^ y; }

        synchronized int add(int x) { return intField += x; }

        synchronized int locked(IntUnaryOperator action) { return shortField += action.applyAsInt(intField); }

        @Override
        public Cell clone() {
            try {
                return (Cell) super.clone();
            } catch (CloneNotSupportedException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }

    static final class Mishap extends RuntimeException {
        static final Mishap SHARED = new Mishap(7);
        final int code;

        Mishap(int code) {
            super(null, null, false, false);
            this.code = code;
        }
    }

    static final VarHandle INT_FIELD;
    static final VarHandle INT_ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
    static final VarHandle LONG_VIEW = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    private static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(int.class, int.class));
    private static final MethodHandle DYNAMIC = SITE.dynamicInvoker();
    private static final MethodHandle[] TARGETS;

    private static final byte[] BYTES = new byte[INPUTS];
    private static final short[] SHORTS = new short[INPUTS];
    private static final char[] CHARS = new char[INPUTS];
    private static final int[] INTS = new int[INPUTS];
    private static final long[] LONGS = new long[INPUTS];
    private static final float[] FLOATS = new float[INPUTS];
    private static final double[] DOUBLES = new double[INPUTS];
    private static final Map<Class<?>, Object> INPUTS_BY_TYPE = new HashMap<>();

    /** The program's arrays, which get new elements in each round. */
    private static final List<Object> watched = new ArrayList<>();

    static {
        try {
            MethodHandles.Lookup lookup = MethodHandles.lookup();
            INT_FIELD = lookup.findVarHandle(Cell.class, "intField", int.class);
            TARGETS = new MethodHandle[] {
                MethodHandles.identity(int.class),
                lookup.findStatic(Integer.class, "reverseBytes", SITE.type()),
                lookup.findStatic(Integer.class, "bitCount", SITE.type()),
            };
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
        double[] unusual = {
            0.0, -0.0, 0.0, -0.0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.MIN_VALUE,
            Float.MIN_VALUE, Float.MAX_VALUE, 0x1p31, -0x1p31, 0x1p63, -0x1p63, 0.49999999999999994, 0x1p52 + 1,
        };
        Random random = new Random(1);
        for (int i = 0; i < INPUTS; i++) {
            BYTES[i] = (byte) integer(random, 8);
            SHORTS[i] = (short) integer(random, 16);
            CHARS[i] = (char) integer(random, 16);
            INTS[i] = (int) integer(random, 32);
            LONGS[i] = integer(random, 64);
            DOUBLES[i] = random.nextInt(6) == 0 ? unusual[random.nextInt(unusual.length)] : random.nextInt(-999, 999) / 20.0;
            FLOATS[i] = (float) DOUBLES[i];
        }
        for (Object inputs : List.of(BYTES, SHORTS, CHARS, INTS, LONGS, FLOATS, DOUBLES)) {
            INPUTS_BY_TYPE.put(inputs.getClass(), inputs);
        }
    }

    private static long integer(Random random, int bits) {
        return switch (random.nextInt(8)) {
            case 0 -> (1L << bits - 1) + random.nextInt(-2, 2);
            case 1 -> (1L << random.nextInt(bits)) + random.nextInt(-1, 2);
            case 2, 3 -> random.nextLong();
            default -> random.nextInt(-4, 20);
        };
    }

    static boolean booleanInput(int which) { return (intInput(which) & 1) != 0; }
    static byte byteInput(int which) { return BYTES[t * 7 + which]; }
    static short shortInput(int which) { return SHORTS[t * 7 + which]; }
    static char charInput(int which) { return CHARS[t * 7 + which]; }
    static int intInput(int which) { return INTS[t * 7 + which]; }
    static long longInput(int which) { return LONGS[t * 7 + which]; }
    static float floatInput(int which) { return FLOATS[t * 7 + which]; }
    static double doubleInput(int which) { return DOUBLES[t * 7 + which]; }

    static <T> T watch(T array) {
        watched.add(array);
        return array;
    }

    static String cut(String text) { return text.length() > 24 ? text.substring(0, 24) : text; }

    static int apply(IntBinaryOperator operator, int x, int y) { return operator.applyAsInt(x, y); }

    static int dynamic(int x) {
        try {
            return (int) DYNAMIC.invokeExact(x);
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    static void opaqueRetarget(int period) {
        if ((t + 1) % period == 0) SITE.setTarget(TARGETS[(t + 1) / period % TARGETS.length]);
    }

    static void opaqueThrow(int period) {
        if ((t + 1) % period == 0) throw new Mishap(t);
    }

    static void opaqueTouch() {
        intStatic++;
        doubleStatic = -doubleStatic;
        first.intField ^= 5;
        second.longField--;
        if (kept instanceof Cell cell) cell.intField += 3;
    }

    /** Enough garbage for a collection, if the young generation is small. */
    static void opaqueChurn(int round) {
        for (int i = 0; t == round && i < 150; i++) kept = new Object[] {new long[1000].length};
    }

    /** The lines of the program's frames. */
    static int trace() {
        int digest = 0;
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (frame.getClassName().startsWith("P")) digest = digest * 31 + frame.getLineNumber();
        }
        return digest;
    }

    /** Not its message, which a VM may leave out. */
    static int kind(Throwable thrown) { return thrown.getClass().getName().hashCode(); }

    // All NaNs have one digest.
    static long bits(boolean value) { return value ? 1 : 0; }
    static long bits(long value) { return value; }
    static long bits(double value) { return Double.doubleToLongBits(value); }
    static long bits(Object value) { return digest(value, 3); }

    private static long digest(Object value, int depth) {
        if (value == null || depth == 0) return 0;
        if (value instanceof Cell cell) {
            long digest = digest(cell.next, depth - 1) * 31 + cell.born + (Thread.holdsLock(cell) ? 1 : 0);
            return digest * 31 + digest(cell.booleanField, cell.byteField, cell.shortField, cell.charField,
                cell.intField, cell.longField, cell.floatField, cell.doubleField);
        }
        if (value instanceof Object[] elements) {
            long digest = 1;
            for (Object element : elements) digest = digest * 31 + digest(element, depth - 1);
            return digest;
        }
        if (value instanceof int[] elements) return Arrays.hashCode(elements);
        if (value instanceof byte[] elements) return Arrays.hashCode(elements);
        if (value instanceof short[] elements) return Arrays.hashCode(elements);
        if (value instanceof char[] elements) return Arrays.hashCode(elements);
        if (value instanceof long[] elements) return Arrays.hashCode(elements);
        if (value instanceof float[] elements) return Arrays.hashCode(elements);
        if (value instanceof double[] elements) return Arrays.hashCode(elements);
        // A small box must be the cached one.
        if (value instanceof Integer box) return box * 2L + bits(box == Integer.valueOf(box.intValue()));
        if (value instanceof Long box) return box * 2L + bits(box == Long.valueOf(box.longValue()));
        if (value instanceof Short box) return box * 2L + bits(box == Short.valueOf(box.shortValue()));
        if (value instanceof Character box) return box * 2L + bits(box == Character.valueOf(box.charValue()));
        if (value instanceof Pair pair) return pair.left * 31L + pair.right;
        if (value instanceof IntSupplier shape) return shape.getAsInt();
        return value instanceof StringBuilder ? value.toString().hashCode() : value.hashCode();
    }

    private static long digest(boolean z, byte b, short s, char c, int i, long l, float f, double d) {
        return ((((((bits(z) * 31 + b) * 31 + s) * 31 + c) * 31 + i) * 31 + l) * 31 + bits(f)) * 31 + bits(d);
    }

    private static long mix(long digest, long value) {
        return Long.rotateLeft(digest ^ value, 23) * 0x9e3779b97f4a7c15L + 1;
    }

    /** New values keep floats from all becoming NaN, and products from all becoming 0. */
    private static void startRound() {
        booleanStatic = booleanVolatile = booleanInput(1);
        byteStatic = byteVolatile = byteInput(2);
        shortStatic = shortVolatile = shortInput(3);
        charStatic = charVolatile = charInput(4);
        intStatic = intVolatile = intInput(5);
        longStatic = longVolatile = longInput(6);
        floatStatic = floatVolatile = floatInput(7);
        doubleStatic = doubleVolatile = doubleInput(8);
        first = new Cell(intInput(9));
        second = t % 4 == 3 ? first : new Cell(t);
        first.next = second;
        ELDER.booleanField = false;
        ELDER.doubleField = ELDER.floatField = ELDER.longField = ELDER.intField = ELDER.shortField = ELDER.byteField = 1;
        ELDER.charField = 1;
        kept = null;
        mixed = new Object[] {first, second, null, WORDS[t & 7], t, new int[] {t}, new Pair(t, 1), new String[1]};
        int start = t * 5;
        for (Object array : watched) {
            System.arraycopy(INPUTS_BY_TYPE.get(array.getClass()), start += 17, array, 0, Array.getLength(array));
        }
    }

    private static long endRound(Class<?> program) {
        long digest = mix(mix(bits(first), bits(ELDER)), bits(second) + bits(Thread.holdsLock(program)));
        digest = mix(digest, digest(booleanStatic, byteStatic, shortStatic, charStatic, intStatic, longStatic,
            floatStatic, doubleStatic));
        digest = mix(digest, digest(booleanVolatile, byteVolatile, shortVolatile, charVolatile, intVolatile,
            longVolatile, floatVolatile, doubleVolatile));
        for (Object array : watched) digest = mix(digest, bits(array));
        return digest;
    }

    private static String opaqueRun(String name) throws ReflectiveOperationException {
        t = 0;
        ELDER.next = null;
        watched.clear();
        SITE.setTarget(TARGETS[0]);
        Class<?> program = Class.forName(name);
        Method[] tests = Arrays.stream(program.getDeclaredMethods())
            .filter(method -> method.getName().startsWith("opaqueTest"))
            .sorted(Comparator.comparing(Method::getName))
            .toArray(Method[]::new);
        long[] digests = new long[tests.length + 1];
        int thrown = 0;
        for (; t < ROUNDS; t++) {
            startRound();
            for (int i = 0; i < tests.length; i++) {
                try {
                    digests[i] = mix(digests[i], (Long) tests[i].invoke(null));
                } catch (InvocationTargetException wrapper) {
                    digests[i] = mix(digests[i], kind(wrapper.getCause()));
                    thrown++;
                }
                digests[i] = mix(digests[i], bits(kept));
            }
            digests[tests.length] = mix(digests[tests.length], endRound(program));
        }
        return String.join(" ", name, Arrays.toString(digests), "threw", String.valueOf(thrown));
    }

    public static void main(String[] programs) throws ReflectiveOperationException {
        for (String program : programs) System.out.println(opaqueRun(program));
    }
}
