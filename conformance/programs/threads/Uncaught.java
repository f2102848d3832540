// compare: stderr
// arguments: "two words" é

/** An exception from main prints its trace, runs the hooks and exits with 1, despite a daemon. */
public class Uncaught {
    public static void main(String[] args) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        Thread daemon = new Thread(() -> { while (true) Thread.onSpinWait(); });
        daemon.setDaemon(true);
        daemon.start();
        throw new IllegalStateException(String.join("|", args), new Error("cause"));
    }
}
