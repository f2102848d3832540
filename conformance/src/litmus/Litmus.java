import java.lang.invoke.*;
import java.util.concurrent.locks.*;

/** Runs litmus tests, which extend it, and prints for each: the samples with its weak outcome, and those not taken. */
public abstract class Litmus {
    /** An actor that waits for longer has lost its partners to the scheduler. */
    private static final long PATIENCE_NANOS = 150_000;

    /** The padding keeps two places, or two actors, out of one cache line. */
    static class Padded {
        long p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, pa, pb, pc, pd, pe, pf;
    }

    static final class Place extends Padded {
        int data, intField;
        byte byteField;
        long longField;
        Object referenceField;
        volatile byte byteVolatile;
        volatile int intVolatile;
        volatile long longVolatile;
        volatile double doubleVolatile;
        volatile Object referenceVolatile;
        final int[] ints = new int[32];
        final byte[] bytes = new byte[128];
        final Object[] references = new Object[32];
        final ReentrantLock reentrant = new ReentrantLock();
        /** New in each sample, so that it is thin at first. */
        Object monitor;

        synchronized int get() { return intField; }

        synchronized void set(int value) { intField = value; }
    }

    // The static places.
    static final class X { static int intField; static volatile int intVolatile; }
    static final class Y { static int intField; static volatile int intVolatile; }

    record Point(int value) {}

    static final class Frozen {
        final int value;
        final int[] elements;

        Frozen(int value) {
            this.value = value;
            elements = new int[] {value};
        }

        /** It lets `this` escape, which takes away the guarantee. */
        Frozen(int value, Place escape, int pause) {
            escape.referenceField = this;
            escape.data = delay(pause);
            this.value = value;
            elements = null;
        }
    }

    static final Integer[] BOXES = {0, 1, 2};
    static final VarHandle DATA = field(Place.class, "data"), INT = field(Place.class, "intField"),
        BYTE = field(Place.class, "byteField"), LONG = field(Place.class, "longField"),
        REFERENCE = field(Place.class, "referenceField"),
        STATIC_X = field(X.class, "intField"), STATIC_Y = field(Y.class, "intField"),
        INTS = MethodHandles.arrayElementVarHandle(int[].class),
        BYTES = MethodHandles.arrayElementVarHandle(byte[].class),
        REFERENCES = MethodHandles.arrayElementVarHandle(Object[].class);

    private static VarHandle field(Class<?> holder, String name) {
        try {
            return MethodHandles.lookup().unreflectVarHandle(holder.getDeclaredField(name));
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
    }

    /** Takes time, and touches no memory. */
    static int delay(int steps) {
        int noise = 1;
        for (int i = 0; i < steps; i++) noise = noise * noise + i;
        return noise;
    }

    static int fenced(int[] elements) {
        VarHandle.loadLoadFence();
        return elements[0];
    }

    /** Keeps what the actors compute from being dead code. */
    final int[] noise = new int[128];

    abstract void reset(Place x, Place y);

    /** Loads both places, so that the actors' loads are fast and their stores slow. */
    abstract int touch(Place x, Place y);

    /** `z` is `x`, which the compiler cannot know. */
    abstract int act(int actor, Place x, Place y, Place z, int pause);

    /** `a` to `d` are the actors' results. */
    abstract boolean isWeak(Place x, Place y, int a, int b, int c, int d);

    private final Place x = new Place(), y = new Place(), z = x;
    private final Actor[] actors;
    private long samplesLeft, lateSamplesLeft, weak;
    private boolean wasLate;

    Litmus(int count) {
        actors = new Actor[count];
        for (int i = 0; i < count; i++) actors[i] = new Actor(i);
    }

    private final class Actor extends Padded implements Runnable {
        final int number;
        volatile long step;
        int result;

        Actor(int number) { this.number = number; }

        void meet() {
            long goal = ++step, since = 0;
            for (Actor other : actors) {
                for (int spins = 1; other.step < goal; spins++) {
                    if (spins % 256 != 0) continue;
                    if (since == 0) since = System.nanoTime();
                    if (System.nanoTime() - since > PATIENCE_NANOS) {
                        wasLate = true;
                        LockSupport.parkNanos(PATIENCE_NANOS / 3);
                    }
                }
            }
        }

        /** Gives whether there may be more. Only a sample in which all actors ran at once counts. */
        boolean sample(int random) {
            if (number == 0) {
                x.data = y.data = 0;
                x.monitor = new Object();
                y.monitor = new Object();
                reset(x, y);
            }
            meet();
            if (samplesLeft == 0 || lateSamplesLeft == 0) return false;
            noise[32 * number] += touch(x, y);
            meet();
            noise[32 * number] += delay((random >>> 24) >> (random >> 21 & 7));
            result = act(number, x, y, z, random >> 14 & 127);
            meet();
            if (number == 0) {
                if (isWeak(x, y, result, resultOf(1), resultOf(2), resultOf(3))) weak++;
                if (wasLate) lateSamplesLeft--; else samplesLeft--;
                wasLate = false;
            }
            return true;
        }

        @Override
        public void run() {
            for (int random = number; sample(random); ) random = random * 1664525 + 1013904223;
        }
    }

    private int resultOf(int actor) { return actor < actors.length ? actors[actor].result : 0; }

    private static Litmus run(String name, long samples) throws ReflectiveOperationException {
        Litmus test = (Litmus) Class.forName(name).getDeclaredConstructor().newInstance();
        test.samplesLeft = samples;
        test.lateSamplesLeft = 30 + samples / 200;
        for (int actor = 1; actor < test.actors.length; actor++) new Thread(test.actors[actor]).start();
        test.actors[0].run();
        return test;
    }

    /** The arguments are the number of samples, and each test's class with how often it may try for its weak outcome. */
    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> {
            thrown.printStackTrace();
            System.exit(1);
        });
        for (int i = 1; i < args.length; i += 2) {
            int tries = Integer.parseInt(args[i + 1]);
            Litmus test;
            do test = run(args[i], Long.parseLong(args[0])); while (test.weak == 0 && --tries > 0);
            System.out.println(test.weak + " " + test.samplesLeft);
        }
    }
}
