// jdk: 21
// flags: --enable-preview
import static java.lang.foreign.ValueLayout.*;
import static support.Check.*;

import java.lang.foreign.*;
import java.util.concurrent.CountDownLatch;

/** Closing a shared arena stops those who use it, whatever their code has checked in advance, and nobody else. */
public class Closing {
    interface Use { long run(MemorySegment segment, long rounds); }

    /** So large that freeing unmaps it, and a late access crashes. */
    static final long SIZE = 64 << 20;
    static final Arena CONSTANT_ARENA = Arena.ofShared();
    static final MemorySegment CONSTANT = CONSTANT_ARENA.allocate(SIZE, 8);

    static long read(MemorySegment segment, long rounds) {
        long sum = 0;
        for (long round = 0; round < rounds; round++) {
            for (int i = 0; i < 64; i++) sum += segment.getAtIndex(JAVA_INT, i);
        }
        return sum;
    }

    static long write(MemorySegment segment, long rounds) {
        for (long round = 0; round < rounds; round++) segment.set(JAVA_LONG, (round & 0xff) * 8, round);
        return 0;
    }

    static long readConstant(MemorySegment ignored, long rounds) {
        long sum = 0;
        for (long round = 0; round < rounds; round++) sum += CONSTANT.get(JAVA_BYTE, round & 0xff);
        return sum;
    }

    static long allocate(MemorySegment segment, long rounds) {
        Object[] last = new Object[1];
        for (long round = 0; round < rounds; round++) last[0] = new int[1 + segment.get(JAVA_BYTE, round & 0xff)];
        sink = last;
        return 0;
    }

    static long copy(MemorySegment segment, long rounds) {
        for (long round = 0; round < rounds; round++) MemorySegment.copy(segment, 0, segment, 4096, 1000);
        return 0;
    }

    static long yielding(MemorySegment segment, long rounds) {
        long sum = 0;
        for (long round = 0; round < rounds; round++) {
            sum += segment.get(JAVA_INT, 0);
            if (round % 16 == 15) Thread.yield();
        }
        return sum;
    }

    static Thread.Builder users = Thread.ofPlatform();

    static void close(String label, Use use, Arena arena, MemorySegment segment) throws Exception {
        CountDownLatch warm = new CountDownLatch(1);
        Thread user = users.start(() -> {
            for (int i = 0; i < 300; i++) use.run(segment, 20);
            warm.countDown();
            attempt(label, () -> use.run(segment, Long.MAX_VALUE));
        });
        warm.await();
        Thread.sleep(40);
        Arena.ofShared().close();
        boolean wentOn = user.isAlive();
        // JDK 21 may refuse while an access is under way, and that access may then fail.
        while (segment.scope().isAlive()) {
            try { arena.close(); } catch (IllegalStateException busy) { Thread.yield(); }
        }
        user.join();
        print("another arena's closing left it alone", wentOn);
    }

    static void close(String label, Use use) throws Exception {
        Arena arena = Arena.ofShared();
        close(label, use, arena, arena.allocate(SIZE, 8));
    }

    public static void main(String[] arguments) throws Exception {
        close("nested loops", Closing::read);
        close("the same code again", Closing::read);
        close("stores", Closing::write);
        close("between allocations", Closing::allocate);
        close("copies", Closing::copy);
        close("a constant segment", Closing::readConstant, CONSTANT_ARENA, CONSTANT);
        users = Thread.ofVirtual();
        close("a virtual thread", Closing::read);
        close("one that yields", Closing::yielding);
    }
}
