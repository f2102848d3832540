// last-jdk: 17
// flags: --add-modules=jdk.incubator.foreign
import static support.Check.*;

import java.util.concurrent.CountDownLatch;
import jdk.incubator.foreign.*;

/** Closing a shared scope stops a thread that is reading its memory, even in an optimized loop. */
public class SharedScopes {
    static final int INTS = 1 << 24;

    static void read(MemorySegment segment, CountDownLatch warm) {
        for (int i = 0, sum = 0; ; i++) {
            sum += MemoryAccess.getIntAtIndex(segment, i & INTS - 1);
            if (i == HOT + sum) warm.countDown();
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int round = 0; round < 3; round++) {
            ResourceScope scope = ResourceScope.newSharedScope();
            MemorySegment segment = MemorySegment.allocateNative(4L * INTS, scope);
            CountDownLatch warm = new CountDownLatch(1);
            Thread reader = start(() -> attempt("read", () -> read(segment, warm)));
            warm.await();
            // Closing may be refused while an access is under way.
            eventually(() -> {
                try { scope.close(); } catch (IllegalStateException busy) { sink = busy; }
                return !scope.isAlive();
            });
            reader.join();
        }
    }
}
