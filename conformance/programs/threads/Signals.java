import static support.Check.*;

import java.util.concurrent.atomic.AtomicInteger;
import sun.misc.Signal;
import sun.misc.SignalHandler;

/** Handlers, signals from another process, and a broken pipe. */
public class Signals {
    static void send(String name) throws Exception {
        new ProcessBuilder("sh", "-c", "kill -" + name + " " + ProcessHandle.current().pid()).start().waitFor();
    }

    public static void main(String[] args) throws Exception {
        for (String name : "HUP INT QUIT KILL USR1 SEGV TERM CHLD WINCH IOT CLD POLL ABSENT".split(" ")) show(name, () -> new Signal(name).getNumber());
        for (String name : "KILL QUIT SEGV".split(" ")) attempt("handle " + name, () -> Signal.handle(new Signal(name), signal -> {}));

        Signal winch = new Signal("WINCH");
        AtomicInteger count = new AtomicInteger();
        SignalHandler counter = signal -> { sink = Thread.currentThread().isDaemon(); count.incrementAndGet(); };
        print("at first", Signal.handle(winch, counter) == SignalHandler.SIG_DFL);
        for (int i = 1; i <= 3; i++) { int sent = i; send("WINCH"); eventually(() -> count.get() == sent); }
        print("from outside", count, sink);
        print("replaced", Signal.handle(winch, SignalHandler.SIG_IGN) == counter, Signal.handle(winch, SignalHandler.SIG_DFL) == SignalHandler.SIG_IGN);

        var pipe = java.nio.channels.Pipe.open();
        pipe.source().close();
        attempt("broken pipe", () -> pipe.sink().write(java.nio.ByteBuffer.allocate(1)));
        print("a child dies of one", new ProcessBuilder("sh", "-c", "kill -PIPE $$").start().waitFor());

        Runtime.getRuntime().addShutdownHook(new Thread(() -> print("hook")));
        send("TERM");
        Thread.sleep(Long.MAX_VALUE);
    }
}
