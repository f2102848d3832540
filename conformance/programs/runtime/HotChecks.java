// flags: -XX:-OmitStackTraceInFastThrow
import static support.Check.*;

/** With this flag a failed check keeps its message and stack trace, however often it fails. */
public class HotChecks {
    static int element(int[] array, int index) {
        try {
            return array[index];
        } catch (ArrayIndexOutOfBoundsException failure) {
            return failure.getMessage() == null ? 0 : 1;
        }
    }

    public static void main(String[] arguments) {
        int described = 0;
        for (int i = 0; i < 150_000; i++) described += element(new int[0], i);
        print("described", described);
    }
}
