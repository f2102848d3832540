// last-jdk: 17
import static support.Check.*;

/** A suspended thread stands still through collections, and goes on when resumed. A stopped one throws. */
@SuppressWarnings({"deprecation", "removal"})
public class Suspension {
    static volatile long steps;
    static volatile boolean done;

    public static void main(String[] args) throws Exception {
        Thread worker = start(() -> { while (!done) steps++; });
        eventually(() -> steps > 0);
        worker.suspend();
        long before = steps;
        churn(2000); System.gc(); Thread.sleep(50);
        print("suspended", steps == before, worker.isAlive(), worker.getStackTrace().length > 0);
        worker.resume();
        print("resumed", eventually(() -> steps > before));
        done = true;
        worker.join();
        attempt("after its end", () -> { worker.suspend(); worker.resume(); worker.interrupt(); worker.stop(); });

        Thread self = start(() -> { Thread.currentThread().suspend(); print("woke"); });
        print("suspends itself", eventually(() -> { self.resume(); return !self.isAlive(); }));

        Thread spinner = start(() -> attempt("stopped in a loop", () -> { done = false; for (long i = 0; ; i++) {} }));
        eventually(() -> !done);
        System.gc();
        spinner.stop(); spinner.join();

        Thread stillborn = new Thread(() -> print("never printed"));
        stillborn.stop(); stillborn.start(); stillborn.join();
        print("stopped before its start", stillborn.getState());

        Action[] waits = {
            () -> Thread.sleep(30_000), () -> { synchronized (Suspension.class) { Suspension.class.wait(30_000); } },
            () -> { for (int i = 0; i < 30; i++) java.util.concurrent.locks.LockSupport.parkNanos(1_000_000_000); }};
        for (Action wait : waits) {
            Thread waiter = start(() -> attempt("stopped while it waits", wait));
            eventually(() -> waiter.getState() == Thread.State.TIMED_WAITING);
            waiter.stop(); waiter.join(20_000);
            print("at once", !waiter.isAlive());
        }

        for (int i = 0; i < 300; i++) start(() -> sink = new int[10]).join();
        print("all threads", Thread.getAllStackTraces().containsKey(Thread.currentThread()), Thread.activeCount());
    }
}
