// flags: -Xmx16m
import static support.Check.*;

/** A heap that is full of small objects still leaves room for the first errors' stack traces. */
public class Exhaustion {
    static void fill() {
        for (Object[] list = null; ; sink = list) list = new Object[] {list, new long[100]};
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 7; round++) {
            try {
                fill();
            } catch (OutOfMemoryError error) {
                sink = null;
                print("caught", error.getMessage().startsWith("Java heap space"));
                if (round == 0) print("in", error.getStackTrace()[0].getMethodName());
            }
        }
    }
}
