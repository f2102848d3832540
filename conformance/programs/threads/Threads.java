import static support.Check.*;

import java.util.concurrent.locks.LockSupport;

@SuppressWarnings({"deprecation", "removal"})
public class Threads {
    static final Object lock = new Object();
    static int counter, turn;

    static void interrupted(String label, Thread.State state, Action blocking) throws Exception {
        Thread thread = start(() -> { attempt(label, blocking); print("flag", Thread.interrupted()); });
        boolean reached = eventually(() -> thread.getState() == state);
        Object top = thread.getStackTrace()[0].getMethodName();
        thread.interrupt(); thread.join();
        print("states", reached, top, thread.getState(), thread.isAlive());
    }

    public static void main(String[] args) throws Exception {
        inParallel(4, () -> { for (int i = 0; i < HOT; i++) synchronized (lock) { counter++; if (i % 999 == 0) { lock.hashCode(); churn(100); } } });
        print("mutual exclusion", counter);
        inParallel(3, () -> { for (int i = 0; i < 200; i++) synchronized (lock) { synchronized (lock) {
            int round = ++turn + 2 - (turn - 1) % 3;
            lock.notifyAll();
            while (turn < round) lock.wait();
        } } });
        print("barrier", turn);
        interrupted("sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE));
        interrupted("wait", Thread.State.WAITING, () -> { synchronized (lock) { lock.wait(); } });
        interrupted("park", Thread.State.WAITING, () -> { while (!Thread.currentThread().isInterrupted()) LockSupport.park(); });
        synchronized (lock) { Thread blocked = start(() -> { synchronized (lock) { counter++; } }); print("blocked", eventually(() -> blocked.getState() == Thread.State.BLOCKED)); }
        attempt("wait unowned", lock::wait); attempt("notify unowned", lock::notify); attempt("negative sleep", () -> Thread.sleep(-1));
        attempt("timed wait", () -> { synchronized (lock) { lock.wait(1); } });
        attempt("permit", () -> { LockSupport.unpark(Thread.currentThread()); LockSupport.park(); LockSupport.parkUntil(1); });
        attempt("started twice", start(() -> {})::start);
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> print("uncaught", thread.getName(), thrown));
        Thread main = Thread.currentThread();
        new Thread(() -> { attempt("outlives main", main::join); throw new Error("last"); }, "heir").start();
    }
}
