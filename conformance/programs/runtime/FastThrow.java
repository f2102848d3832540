import static support.Check.*;

/** Checks that fail all the time may lose their messages, but keep their classes. */
public class FastThrow {
    static final Object[] MIXED = {null, 1, "text"}, STRINGS = new String[1];

    static int fail(int i) {
        try {
            if (i % 5 == 4) STRINGS[0] = i;
            return ((String) MIXED[i % 5]).length() / (i % 5 - 2);
        } catch (RuntimeException failure) {
            return failure.getClass().getName().hashCode();
        }
    }

    static int cleanups;

    static synchronized int element(int[] array, int index) {
        try {
            return array[index];
        } finally {
            cleanups++;
        }
    }

    /** The exception leaves a lock and a handler that passes it on, and skips one of another class. */
    static int failFurther(int[] array, int i) {
        try {
            return element(i % 4 == 0 ? null : array, i % 4);
        } catch (ArithmeticException other) {
            return -1;
        } catch (NullPointerException | ArrayIndexOutOfBoundsException failure) {
            return failure instanceof NullPointerException ? -2 : -3;
        }
    }

    public static void main(String[] arguments) {
        long digest = 0;
        for (int i = 0; i < 120_000; i++) digest = mix(digest, fail(i));
        print("classes", digest);
        int[] array = {1, 2};
        for (int i = 0; i < 80_000; i++) digest = mix(digest, failFurther(array, i));
        print("across frames", digest, cleanups, Thread.holdsLock(FastThrow.class));
        message("another method's", () -> array[2]++);
    }
}
