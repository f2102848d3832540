// flags: -Xmx16m
import static support.Check.*;

/** Optimized code has to give up while there is no room for an object that it never allocated. */
public class FullHeap {
    static final Object LOCK = new Object();
    static Object[] ballast;
    static int seen;

    static class Pair { long first, second; Pair(long value) { first = value; second = -value; } }

    static void fill() {
        for (int size = 1 << 18; size > 0; ) {
            try {
                Object[] more = new Object[size];
                more[0] = ballast;
                ballast = more;
            } catch (OutOfMemoryError full) {
                size /= 2;
            }
        }
    }

    static class Filler { void run() {} }

    /** Each subclass makes the call less worth inlining. */
    static final Filler[] FILLERS = {new Filler(), new Filler() { void run() {} }, new Filler() { void run() {} },
        new Filler() { void run() {} }, new Filler() { void run() { if (isLast) fill(); } }};
    static boolean isLast;

    static long work(int i) {
        Pair pair = new Pair(i);
        synchronized (LOCK) {
            try {
                FILLERS[i % 5].run();
                if (ballast != null) seen++;
            } catch (OutOfMemoryError full) {
                ballast = null;
            }
            return pair.first + pair.second;
        }
    }

    public static void main(String[] args) throws Throwable {
        hot("with room", FullHeap::work);
        isLast = true;
        long result = 0;
        try {
            result = work(4);
        } catch (OutOfMemoryError allowed) {
            // The frame may be lost, but not its lock.
        }
        ballast = null;
        print("without room", result, Thread.holdsLock(LOCK));
    }
}
