import harness.*;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntToLongFunction;

/** Starting, parking and switching virtual threads. The first argument names the case. */
public final class Virtual implements Workload {
    private final String name;
    private Config config;

    private Virtual(String name) {
        this.name = name;
    }

    public static void main(String[] args) {
        Harness.run(new Virtual(args[0]), Arrays.copyOfRange(args, 1, args.length));
    }

    @Override
    public void setUp(Config config) {
        this.config = config;
    }

    @Override
    public void iterate(Checksum sum) throws InterruptedException {
        sum.add(switch (name) {
            case "million-threads" -> parkAll(config.scale(5_000, 1_000_000, 4_000_000));
            case "short-threads" -> shortLived(config.scale(5, 500, 5_000));
            case "yielding" -> inThreads(100, number -> yielding(0, config.scale(50, 10_000, 100_000), number));
            case "deep-yielding" -> inThreads(100, number -> yielding(200, config.scale(50, 10_000, 100_000), number));
            case "descending" -> inThreads(100, number -> descending(config.scale(10, 2_000, 20_000), number));
            case "wait-notify" -> takeTurns(100, config.scale(20, 2_000, 20_000));
            default -> throw new IllegalArgumentException(name);
        });
    }

    /** The sum of what `task` gives for each thread's number. */
    private long inThreads(int count, IntToLongFunction task) throws InterruptedException {
        LongAdder sum = new LongAdder();
        CountDownLatch ended = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            int number = i;
            Thread.startVirtualThread(() -> {
                sum.add(task.applyAsLong(number) ^ config.seed());
                ended.countDown();
            });
        }
        ended.await();
        return sum.sum();
    }

    private volatile boolean isReleased;

    /** All threads are parked at once, and then resumed. */
    private long parkAll(int count) throws InterruptedException {
        Thread[] threads = new Thread[count];
        LongAdder sum = new LongAdder();
        CountDownLatch ended = new CountDownLatch(count);
        isReleased = false;
        for (int i = 0; i < count; i++) {
            long own = config.seed() + i;
            threads[i] = Thread.startVirtualThread(() -> {
                while (!isReleased) {
                    LockSupport.park();
                }
                sum.add(Rng.scramble(own));
                ended.countDown();
            });
        }
        for (Thread thread : threads) {
            while (thread.getState() != Thread.State.WAITING) {
                LockSupport.parkNanos(1_000_000);
            }
        }
        isReleased = true;
        for (Thread thread : threads) {
            LockSupport.unpark(thread);
        }
        ended.await();
        return sum.sum();
    }

    private long shortLived(int batches) throws InterruptedException {
        long sum = 0;
        for (int batch = 0; batch < batches; batch++) {
            sum += inThreads(1_000, Rng::scramble);
        }
        return sum;
    }

    /** Yields under so many frames. */
    private static long yielding(int depth, int times, long value) {
        if (depth > 0) {
            return yielding(depth - 1, times, value + 1) + depth;
        }
        for (int i = 0; i < times; i++) {
            Thread.yield();
            value = Rng.scramble(value);
        }
        return value;
    }

    /** Each yield is under new frames, as a server's are. */
    private static long descending(int times, long value) {
        for (int i = 0; i < times; i++) {
            value = yielding(60, 1, value);
        }
        return value;
    }

    private static final class Turn {
        private int side;
        private long value;

        synchronized long take(int own) {
            try {
                while (side != own) {
                    wait();
                }
            } catch (InterruptedException unexpected) {
                throw new IllegalStateException(unexpected);
            }
            side = 1 - own;
            notify();
            return value = Rng.scramble(value + 1);
        }
    }

    private long takeTurns(int pairs, int times) throws InterruptedException {
        Turn[] turns = new Turn[pairs];
        Arrays.setAll(turns, _ -> new Turn());
        return inThreads(2 * pairs, number -> {
            long sum = 0;
            for (int i = 0; i < times; i++) {
                sum += turns[number / 2].take(number % 2);
            }
            return sum;
        });
    }
}
