import static support.Check.*;

/** Locks of objects that have identity hashes. */
public class Monitors {
    static final class Counter {
        int count, turn;

        synchronized void add(int depth) {
            if (depth > 0) add(depth - 1);
            count++;
        }

        synchronized void takeTurn(int own) throws InterruptedException {
            while (turn % 2 != own) wait();
            turn++;
            synchronized (this) { notify(); }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Counter counter = new Counter();
        int hash = counter.hashCode();
        inParallel(4, () -> { for (int i = 0; i < HOT; i++) { counter.add(i % 3); if (i % 5000 == 0) churn(500); } });
        print("contended", counter.count, Thread.holdsLock(counter), counter.hashCode() == hash);

        Thread other = start(() -> { for (int i = 0; i < 300; i++) counter.takeTurn(1); });
        for (int i = 0; i < 300; i++) counter.takeTurn(0);
        other.join();
        print("turns", counter.turn);

        // Locking so many, with no allocation, makes the VM take monitors back meanwhile.
        Counter[] all = new Counter[70_000];
        int hashes = 0;
        for (int i = 0; i < all.length; i++) all[i] = new Counter();
        for (Counter each : all) hashes += each.hashCode();
        synchronized (counter) {
            for (Counter each : all) each.add(0);
            print("still held", Thread.holdsLock(counter));
        }
        for (Counter each : all) hashes -= each.hashCode() * each.count;
        print("hashes kept", hashes == 0, Thread.holdsLock(counter));
    }
}
