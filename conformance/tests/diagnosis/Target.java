import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Stands still with a deadlock and a known heap, until its input ends. */
public class Target {
    static class Base {
        long inherited = -1234567890123L;
    }

    static class Node extends Base {
        Node next;
        boolean flag = true;
        byte small = -2;
        char letter = '\u20ac';
        short half = -3;
        int number;
        float single = 1.5f;
        double wide = -2.25;
    }

    static class OnStack {}

    static class Garbage {}

    static Node head;
    static int[] large = new int[600_000];
    static Object[] mixed = {"text", null, new char[] {'a', 'b'}, new long[] {Long.MIN_VALUE}, new byte[] {1, -1}};
    static Object sink;

    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final CountDownLatch HOLDING = new CountDownLatch(3);

    static void meet() {
        HOLDING.countDown();
        while (HOLDING.getCount() != 0) Thread.yield();
    }

    static synchronized void enterClass() {
        sink = null;
    }

    static void first() {
        synchronized (MONITOR) {
            meet();
            enterClass();
        }
    }

    static synchronized void second() {
        meet();
        LOCK.lock();
    }

    static void third() {
        LOCK.lock();
        meet();
        // In one line, since HotSpot's interpreter reports the instruction after the one that blocks.
        synchronized (MONITOR) { sink = null; }
    }

    static void waiter() {
        Object outer = sink = new StringBuilder(), inner = sink = new int[0], held = sink = new OnStack();
        sink = null;
        synchronized (outer) {
            synchronized (inner) {
                try {
                    inner.wait();
                } catch (InterruptedException unexpected) {
                    sink = held;
                }
            }
        }
        sink = held;
    }

    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws Exception {
        for (int number = 0; number < 1000; number++) {
            Node node = new Node();
            node.number = number;
            node.next = head;
            head = node;
        }
        java.util.Arrays.setAll(large, index -> index);
        Thread[] threads = {
            start("t-first", Target::first), start("t-second", Target::second), start("t-third", Target::third),
            start("t-waiter", Target::waiter)
        };
        for (Thread thread : threads) {
            while (thread.getState() == Thread.State.RUNNABLE || HOLDING.getCount() != 0) Thread.sleep(5);
        }
        // What the frames hold has moved by the time of the dump.
        System.gc();
        sink = new Garbage();
        sink = null;
        System.out.println("ready");
        System.in.read();
    }
}
