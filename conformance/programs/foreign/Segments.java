// jdk: 21
// flags: --enable-preview
// variant: -Xjit:disableStreams
import static java.lang.foreign.ValueLayout.*;
import static support.Check.*;

import java.lang.foreign.*;
import java.nio.ByteOrder;
import java.util.*;

/** Loops over segments do exactly as much before a check fails as they would with each check in its place. */
public class Segments {
    interface Loop { long run(MemorySegment a, MemorySegment b, long from, long to); }

    static final int SIZE = 4096;
    static final OfInt BIG_INT = JAVA_INT.withOrder(ByteOrder.BIG_ENDIAN);
    static final Map<String, Loop> LOOPS = new LinkedHashMap<>();

    static {
        LOOPS.put("int counter", (a, b, from, to) -> {
            int sum = 0;
            for (int i = (int) from; i < (int) to; i++) sum += a.getAtIndex(JAVA_INT, i);
            return sum;
        });
        LOOPS.put("long counter", (a, b, from, to) -> {
            long i = from;
            for (; i < to; i++) a.setAtIndex(JAVA_INT, i, b.getAtIndex(JAVA_INT, i) * 3 + 1);
            return i;
        });
        LOOPS.put("byte offsets", (a, b, from, to) -> {
            for (long at = 4 * from; at <= 4 * to; at += 4) a.set(JAVA_FLOAT, at, b.get(JAVA_INT_UNALIGNED, at + 8) * 0.5f);
            return 0;
        });
        LOOPS.put("int offsets", (a, b, from, to) -> {
            long sum = 0;
            for (int i = (int) from; i < (int) to; i++) sum ^= a.get(JAVA_INT, i * 4 + 4);
            return sum;
        });
        LOOPS.put("downwards", (a, b, from, to) -> {
            long sum = 0;
            for (long i = to - 1; i >= from; i--) sum = sum * 31 + a.getAtIndex(BIG_INT, i);
            return sum;
        });
        LOOPS.put("until equal", (a, b, from, to) -> {
            for (long i = from; i != to; i++) a.set(JAVA_BYTE, i, (byte) (b.get(JAVA_BYTE, i) + 1));
            return 0;
        });
        LOOPS.put("test at the end", (a, b, from, to) -> {
            long i = from, sum = 0;
            do sum += a.getAtIndex(JAVA_SHORT, i); while (++i < to);
            return sum;
        });
        LOOPS.put("two widths", (a, b, from, to) -> {
            for (long i = from; i < to; i++) a.setAtIndex(JAVA_INT, i, b.get(JAVA_BYTE, i));
            return 0;
        });
        LOOPS.put("structures", (a, b, from, to) -> {
            long count = 0;
            for (long i = from; i < to; i += 3, count += 2) a.set(JAVA_INT, 4 * i + 8, a.get(JAVA_INT, 4 * i) - b.get(JAVA_SHORT, 2 * count));
            return count;
        });
        LOOPS.put("variable stride", (a, b, from, to) -> {
            long sum = 0, stride = b.byteSize() / 1024;
            for (long i = from; i < to; i++) sum += a.get(JAVA_BYTE, i * stride);
            return sum;
        });
        LOOPS.put("beside an array", (a, b, from, to) -> {
            int[] copy = new int[200];
            for (long i = from; i < to; i++) copy[(int) i] = a.getAtIndex(JAVA_INT, i);
            return Arrays.hashCode(copy);
        });
        LOOPS.put("conditional", (a, b, from, to) -> {
            for (long i = from; i < to; i++) if ((b.get(JAVA_BYTE, i) & 3) != 0) a.setAtIndex(JAVA_INT, i, (int) i);
            return 0;
        });
    }

    static long digest;

    static void run(Loop loop, MemorySegment a, MemorySegment b, long from, long to) {
        try {
            digest = mix(digest, loop.run(a, b, from, to));
        } catch (RuntimeException thrown) {
            digest = mix(digest, thrown.getClass().getName().hashCode());
        }
    }

    static void exercise(String label, Loop loop, MemorySegment all) throws Exception {
        byte[] bytes = new byte[2 * SIZE];
        new Random(1).nextBytes(bytes);
        all.copyFrom(MemorySegment.ofArray(bytes));
        MemorySegment a = all.asSlice(0, SIZE), b = all.asSlice(SIZE);
        Runnable note = () -> digest = mix(digest, Arrays.hashCode(all.toArray(JAVA_BYTE)));
        digest = 0;
        for (int i = 0; i < 500; i++) run(loop, a, b, i & 3, 40 + (i & 63));
        // Neither these overlaps nor an empty segment fail a check.
        for (int shift : new int[] {0, 4, 28, 32, 60, 64, 68, 128}) {
            run(loop, a.asSlice(shift), a, 0, 150);
            run(loop, a, a.asSlice(shift), 1, 150);
            note.run();
        }
        run(loop, a.asSlice(0, 0), b, 0, 0);
        long normal = digest;

        Arena closed = Arena.ofConfined();
        MemorySegment dead = closed.allocate(SIZE, 8), confined = Arena.ofConfined().allocate(SIZE, 8);
        closed.close();
        List<Action> failures = new ArrayList<>(List.of(
            () -> run(loop, a.asSlice(0, 150), b, 0, 160),
            () -> run(loop, a, b, -1, 50),
            () -> run(loop, a.asSlice(2), b, 0, 50),
            () -> run(loop, a.asReadOnly(), b, 0, 50),
            () -> run(loop, dead, b, 0, 50),
            () -> start(() -> run(loop, confined, b, 0, 50)).join(),
            () -> run(loop, a, b, 60, 50),
            () -> run(loop, a, b, 0, Long.MAX_VALUE),
            () -> run(loop, a, b, 1L << 62, (1L << 62) + 50),
            () -> run(loop, a, b, Long.MAX_VALUE - 20, Long.MAX_VALUE),
            () -> run(loop, a, b, Long.MIN_VALUE, Long.MIN_VALUE + 50),
            () -> run(loop, a, b, (1 << 30) - 20, (1 << 30) + 20)));
        // Only the first failures meet code whose checks have left the loop.
        Collections.rotate(failures, label.length());
        for (Action failure : failures) {
            try { failure.run(); } catch (Throwable thrown) { throw new AssertionError(thrown); }
            for (int i = 0; i < 60; i++) run(loop, a, b, 0, 40);
            note.run();
        }
        print(label, normal, digest);
    }

    public static void main(String[] arguments) throws Exception {
        boolean isOnHeap = arguments.length > 0;
        for (var loop : LOOPS.entrySet()) {
            exercise(loop.getKey(), loop.getValue(), isOnHeap ? MemorySegment.ofArray(new int[SIZE / 2]) : Arena.ofAuto().allocate(2 * SIZE, 8));
        }
    }
}
