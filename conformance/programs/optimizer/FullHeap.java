// flags: -Xmx16m
import static support.Check.*;

/** Optimized code has to give up while there is no room for an array that it never allocated. */
public class FullHeap {
    static final Object LOCK = new Object();
    static Object[] ballast;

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

    static long work(int i) {
        long[] scratch = new long[30];
        scratch[1] = i;
        synchronized (LOCK) {
            try {
                if (i < 0) scratch[2] = new long[1 << 20].length;
            } catch (OutOfMemoryError full) {
                ballast = null;
            }
            return scratch[1] - i + scratch[2];
        }
    }

    public static void main(String[] args) throws Throwable {
        hot("with room", FullHeap::work);
        long result = 0;
        fill();
        try {
            result = work(-1);
        } catch (OutOfMemoryError allowed) {
            // The frame may be lost, but not its lock.
        }
        ballast = null;
        print("without room", result, Thread.holdsLock(LOCK));
    }
}
