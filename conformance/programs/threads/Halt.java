import static support.Check.*;

/** `halt` ends the process at once: in a hook, past running threads, and without the rest of the hook. */
public class Halt {
    public static void main(String[] args) {
        for (int i = 0; i < 3; i++) start(() -> { while (true) churn(10); });
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            attempt("a hook added too late", () -> Runtime.getRuntime().addShutdownHook(new Thread()));
            try { Runtime.getRuntime().halt(42); } finally { print("never printed"); }
        }));
        try { System.exit(3); } finally { print("never printed"); }
    }
}
