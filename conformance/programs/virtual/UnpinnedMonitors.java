// jdk: 25
// flags: -Djdk.virtualThreadScheduler.parallelism=2 -Djdk.virtualThreadScheduler.maxPoolSize=2

import static support.Check.*;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** More threads than carriers hold monitors, enter them and wait on them, so pinning would hang. */
public class UnpinnedMonitors {
    static final int CROWD = 50;

    interface Task { void run(int number) throws Exception; }

    static Thread begin(Thread.Builder builder, int number, Task task) {
        return builder.start(() -> {
            try {
                task.run(number);
            } catch (Exception thrown) {
                print("a thread died", thrown);
            }
        });
    }

    static List<Thread> crowd(int count, Task task) {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) threads.add(begin(Thread.ofVirtual(), i, task));
        return threads;
    }

    static boolean allAre(Thread.State state, List<Thread> threads) {
        return eventually(() -> threads.stream().allMatch(thread -> thread.getState() == state));
    }

    static void join(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
    }

    static void await(int depth, CountDownLatch gate) throws InterruptedException {
        if (depth > 0) await(depth - 1, gate); else { Thread.yield(); gate.await(); }
    }

    static void holding() throws Exception {
        Object[] locks = new Object[CROWD];
        Arrays.setAll(locks, i -> new Object());
        CountDownLatch gate = new CountDownLatch(1);
        AtomicInteger owners = new AtomicInteger();
        List<Thread> threads = crowd(CROWD, number -> {
            synchronized (locks[number]) {
                synchronized (locks[number]) { await(number, gate); }
                if (Thread.holdsLock(locks[number])) owners.incrementAndGet();
            }
        });
        print("parked while holding", allAre(Thread.State.WAITING, threads));
        join(crowd(4, number -> { if (Arrays.stream(locks).anyMatch(Thread::holdsLock)) print("another's lock is held"); }));
        System.gc();
        gate.countDown();
        join(threads);
        for (Object lock : locks) synchronized (lock) { owners.incrementAndGet(); }
        print("owners", owners);
    }

    interface Step { long apply(long value); }
    static class Double implements Step { public long apply(long value) { return 2 * value; } }
    static class Triple implements Step { public long apply(long value) { return 3 * value; } }
    static class Late { static Step make() { return new Triple(); } }
    static Step step = new Double();
    static long total;

    static synchronized void add(long value) { total += value; }

    /** Optimized code blocks with these values in registers. */
    static double enter(Object lock, int number) {
        double real = number / 3.0;
        String text = "n" + number;
        long wide = step.apply((long) number << 33);
        synchronized (lock) { total += step.apply(number); }
        return real + text.length() + wide;
    }

    static void entering() throws Exception {
        Object lock = new Object();
        hot("warm", i -> { add(1); return (long) enter(lock, i); });
        double[] results = new double[CROWD];
        List<Thread> threads;
        synchronized (UnpinnedMonitors.class) {
            synchronized (lock) {
                threads = crowd(CROWD, number -> { if (number % 2 == 0) add(number); else results[number] = enter(lock, number); });
                print("blocked", allAre(Thread.State.BLOCKED, threads));
                print("at", threads.get(0).getStackTrace()[0].getMethodName(), threads.get(1).getStackTrace()[0].getMethodName());
                step = Late.make();
                churn(2000);
                System.gc();
            }
            for (int i = 1; i < CROWD; i += 2) threads.get(i).join();
        }
        join(threads);
        print("entered", total, Arrays.hashCode(results));
    }

    static void waiting() throws Exception {
        Object lock = new Object();
        AtomicInteger woken = new AtomicInteger();
        List<Thread> threads = crowd(CROWD, number -> {
            synchronized (lock) {
                synchronized (lock) { lock.wait(); }
                if (Thread.holdsLock(lock)) woken.incrementAndGet();
            }
        });
        print("waiting", allAre(Thread.State.WAITING, threads), threads.get(0).getStackTrace()[0].getMethodName());
        System.gc();
        synchronized (lock) { lock.notify(); }
        print("one is notified", eventually(() -> woken.get() == 1));
        synchronized (lock) {
            lock.notifyAll();
            print("the others are blocked", threads.stream().filter(thread -> thread.getState() == Thread.State.BLOCKED).count());
        }
        join(threads);
        print("woken", woken);

        join(crowd(CROWD, number -> { synchronized (lock) { lock.wait(1 + number % 3); woken.incrementAndGet(); } }));
        print("timed out", woken);

        List<Thread> interrupted = crowd(1, number -> {
            synchronized (lock) {
                attempt("interrupted", () -> lock.wait(60_000));
                print("afterwards", Thread.holdsLock(lock), Thread.interrupted());
            }
        });
        print("timed", allAre(Thread.State.TIMED_WAITING, interrupted));
        synchronized (lock) {
            interrupted.get(0).interrupt();
            print("it needs the lock first", allAre(Thread.State.BLOCKED, interrupted));
        }
        join(interrupted);
    }

    /** Both kinds of thread, with notifications that race with timeouts and with reading of their stacks. */
    static void racing() throws Exception {
        ArrayDeque<Integer> buffer = new ArrayDeque<>();
        long[] sum = {0};
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            threads.add(begin(i % 8 < 6 ? Thread.ofVirtual() : Thread.ofPlatform(), i, number -> {
                for (int item = 0; item < 200; item++) {
                    synchronized (buffer) {
                        while (buffer.size() == (number % 2 == 0 ? 2 : 0)) buffer.wait(item % 2);
                        if (number % 2 == 0) buffer.add(item); else sum[0] += buffer.remove();
                        if (item % 16 == 0) Thread.yield();
                        buffer.notifyAll();
                    }
                }
            }));
        }
        for (int i = 0; i < 200; i++) threads.get(i % 6).getStackTrace();
        join(threads);
        print("passed through the buffer", sum[0]);
    }

    /** Deeper than a lock word can count. */
    static boolean nest(Object lock, int depth) {
        synchronized (lock) { return (depth == 0 || nest(lock, depth - 1)) && Thread.holdsLock(lock); }
    }

    public static void main(String[] args) throws Exception {
        holding();
        entering();
        waiting();
        racing();
        join(crowd(1, number -> print("nested", nest(new Object(), 200))));
    }
}
