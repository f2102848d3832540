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

    public static void main(String[] arguments) {
        long digest = 0;
        for (int i = 0; i < 120_000; i++) digest = mix(digest, fail(i));
        print("classes", digest);
    }
}
