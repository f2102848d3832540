import static support.Check.*;

import sun.misc.Signal;

/** Child processes and signals; ends by SIGTERM, after its hook. */
public class Processes {
    public static void main(String[] args) throws Exception {
        Process child = new ProcessBuilder("sh", "-c", "read line; echo got $line; exit 3").start();
        try (var in = child.getOutputStream()) { in.write("text\n".getBytes()); }
        print("child", child.inputReader().readLine(), child.waitFor());
        attempt("no such program", () -> new ProcessBuilder("./absent").start());
        Signal.handle(new Signal("USR1"), signal -> sink = signal);
        Signal.raise(new Signal("USR1"));
        print("signal", eventually(() -> sink != null), sink);
        attempt("reserved signal", () -> Signal.handle(new Signal("FPE"), signal -> {}));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> print("hook")));
        Signal.raise(new Signal("TERM"));
        Thread.sleep(Long.MAX_VALUE);
    }
}
