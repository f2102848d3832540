package support;

import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/** Prints one labelled line for each case, so that a difference names the feature. */
public final class Check {
    public interface Value { Object get() throws Throwable; }
    public interface Action { void run() throws Throwable; }
    public interface Round { long run(int i) throws Throwable; }

    /** Enough calls for the eager tier to optimize a method. */
    public static final int HOT = 20_000;

    public static void print(String label, Object... values) {
        System.out.println(label + ": " + Arrays.deepToString(values));
    }

    /** Prints the value, or the classes of what was thrown and of its causes. */
    public static void show(String label, Value value) {
        try {
            print(label, new Object[] {value.get()});
        } catch (Throwable thrown) {
            String classes = thrown.getClass().getName();
            if (thrown.getCause() != null && !(thrown instanceof NoClassDefFoundError)) {
                classes += " from " + thrown.getCause().getClass().getName();
            }
            print(label, "threw " + classes);
        }
    }

    public static void attempt(String label, Action action) {
        show(label, () -> { action.run(); return "done"; });
    }

    /** Prints what was thrown with its message, less the part that describes modules and loaders. */
    public static void message(String label, Action action) {
        try {
            action.run();
            print(label, "nothing thrown");
        } catch (Throwable thrown) {
            print(label, thrown.toString().replaceAll(" \\(\\S+ (is|and \\S+ are) in .*", ""));
        }
    }

    public static long mix(long digest, long value) {
        return Long.rotateLeft(digest ^ value, 23) * 0x9e3779b97f4a7c15L + 1;
    }

    /** Runs `round` until it is hot and prints a digest of all its results. */
    public static void hot(String label, Round round) {
        show(label, () -> {
            long digest = 0;
            for (int i = 0; i < HOT; i++) digest = mix(digest, round.run(i));
            return digest;
        });
    }

    public static Thread start(Action action) {
        Thread thread = new Thread(() -> {
            try {
                action.run();
            } catch (Throwable thrown) {
                print("a thread died", thrown);
            }
        });
        thread.start();
        return thread;
    }

    /** Runs `action` on several threads at once and waits for them. */
    public static void inParallel(int count, Action action) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) threads[i] = start(action);
        for (Thread thread : threads) thread.join();
    }

    /** Polls for up to 30 seconds; returns whether the condition came true. */
    public static boolean eventually(java.util.function.BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > 30_000_000_000L) return false;
            LockSupport.parkNanos(2_000_000);
        }
        return true;
    }

    public static boolean afterCollections(java.util.function.BooleanSupplier condition) {
        return eventually(() -> { System.gc(); return condition.getAsBoolean(); });
    }

    public static volatile Object sink;

    /** Allocates short-lived garbage. */
    public static void churn(int kibibytes) {
        for (int i = 0; i < kibibytes; i++) sink = new byte[1008];
    }
}
