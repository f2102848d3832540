// jdk: 21
// flags: -Djdk.virtualThreadScheduler.parallelism=3

import static support.Check.*;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

public class VirtualThreads {
    static Thread virtual(Action action) {
        return Thread.startVirtualThread(() -> {
            try {
                action.run();
            } catch (Throwable thrown) {
                print("a thread died", thrown);
            }
        });
    }

    static List<String> names(StackTraceElement[] trace) {
        return Arrays.stream(trace).map(at -> at.getClassName() + "." + at.getMethodName().replaceAll("\\$.*", "")).toList();
    }

    static final ThreadLocal<Long> OWN = new ThreadLocal<>();

    /** Moves between carriers in a loop that gets compiled. */
    static long wander(long seed) {
        Thread self = Thread.currentThread();
        OWN.set(seed);
        long digest = 0;
        for (int i = 0; i < 300; i++) {
            long[] fresh = {seed + i};
            Thread.yield();
            if (Thread.currentThread() != self) throw new AssertionError("another thread");
            synchronized (fresh) { digest = mix(digest, fresh[0] + OWN.get()); }
        }
        return digest;
    }

    static void identity() throws Exception {
        List<Future<Long>> results = new ArrayList<>();
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (long i = 0; i < 100; i++) {
                long seed = i;
                results.add(executor.submit(() -> wander(seed)));
            }
        }
        print("wandering", results.stream().mapToLong(Future::resultNow).reduce(0, support.Check::mix));
    }

    static void crowd() throws Exception {
        int count = 3000;
        CountDownLatch arrived = new CountDownLatch(count), gate = new CountDownLatch(1);
        AtomicLong sum = new AtomicLong();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int number = i;
            threads.add(virtual(() -> {
                String own = "thread " + number;
                arrived.countDown();
                gate.await();
                sum.addAndGet(own.hashCode());
            }));
        }
        arrived.await();
        churn(2000);
        System.gc();
        gate.countDown();
        for (Thread thread : threads) thread.join();
        print("crowd", sum);
    }

    static void handOver() throws Exception {
        SynchronousQueue<Integer> queue = new SynchronousQueue<>();
        Thread giver = virtual(() -> { for (int i = 0; i < 3000; i++) queue.put(i); });
        virtual(() -> {
            long digest = 0;
            for (int i = 0; i < 3000; i++) digest = mix(digest, queue.take());
            print("handed over", digest);
        }).join();
        giver.join();
    }

    static void sockets() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Thread echo = virtual(() -> {
                try (Socket socket = server.accept()) { socket.getInputStream().transferTo(socket.getOutputStream()); }
            });
            virtual(() -> {
                try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
                    int sum = 0;
                    for (int i = 0; i < 100; i++) {
                        socket.getOutputStream().write(i);
                        sum += socket.getInputStream().read();
                    }
                    print("echoed", sum);
                }
            }).join();
            echo.join();
        }
    }

    static void interrupts() throws Exception {
        Thread sleeper = virtual(() -> {
            attempt("sleep", () -> Thread.sleep(60_000));
            print("the flag is cleared", Thread.interrupted());
            Thread.sleep(1);
        });
        print("sleeping", eventually(() -> sleeper.getState() == Thread.State.TIMED_WAITING));
        sleeper.interrupt();
        sleeper.join();
        print("ended", sleeper.getState(), sleeper.isAlive(), sleeper.getStackTrace().length);
    }

    /** Parks under a frame of the VM, and so on its carrier. */
    static class Pinned {
        static { while (!Thread.currentThread().isInterrupted()) LockSupport.park(); }
        static void touch() {}
    }

    static void nest(int depth) { if (depth == 0) LockSupport.park(); else nest(depth - 1); }

    static void traces() throws Exception {
        virtual(() -> {
            print("a throwable's", names(new Throwable().getStackTrace()));
            print("its own", names(Thread.currentThread().getStackTrace()));
            print("walked", StackWalker.getInstance().<List<String>>walk(all -> all.map(StackWalker.StackFrame::getClassName).toList()));
        }).join();

        Thread parked = virtual(() -> nest(40));
        eventually(() -> parked.getState() == Thread.State.WAITING);
        System.gc();
        print("parked", names(parked.getStackTrace()));
        LockSupport.unpark(parked);
        parked.join();

        AtomicBoolean stop = new AtomicBoolean(), spinning = new AtomicBoolean();
        Thread busy = virtual(() -> { for (spinning.set(true); !stop.get();) {} });
        eventually(spinning::get);
        print("mounted", names(busy.getStackTrace()).reversed().subList(0, 3));
        var platform = Thread.getAllStackTraces();
        print("carriers show only their own frames", platform.containsKey(busy),
            platform.values().stream().map(VirtualThreads::names).filter(all -> all.contains("java.lang.VirtualThread.runContinuation"))
                .anyMatch(all -> all.getFirst().equals("jdk.internal.vm.Continuation.run")));
        stop.set(true);
        busy.join();

        Thread pinned = virtual(() -> Pinned.touch());
        eventually(() -> names(pinned.getStackTrace()).contains("jdk.internal.misc.Unsafe.park"));
        print("pinned", pinned.getState(), names(pinned.getStackTrace()));
        pinned.interrupt();
        pinned.join();
    }

    static int counter;

    /** Whether or not that pins. */
    static void monitors() throws Exception {
        Object lock = new Object();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            threads.add(virtual(() -> {
                for (int round = 0; round < 50; round++) {
                    synchronized (lock) {
                        int before = counter;
                        Thread.yield();
                        counter = before + 1;
                    }
                }
                synchronized (lock) { lock.wait(1); }
            }));
        }
        for (Thread thread : threads) thread.join();
        print("counted", counter);
    }

    public static void main(String[] args) throws Exception {
        identity();
        crowd();
        handOver();
        sockets();
        interrupts();
        traces();
        monitors();
    }
}
