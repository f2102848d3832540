// flags: -Xmx16m -XX:+ExitOnOutOfMemoryError
import static support.Check.*;

/** The process ends before anything can catch the error. */
public class ExitWhenExhausted {
    public static void main(String[] arguments) {
        show("too large", () -> sink = new byte[64 << 20]);
    }
}
