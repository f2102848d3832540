// variant: -Xjit:disableStreams
import static support.Check.*;

import java.lang.reflect.Field;
import java.nio.*;
import java.util.*;
import sun.misc.Unsafe;

/** Loops over memory outside the heap, which run in strips and with vectors; and long counters with checks. */
@SuppressWarnings("removal")
public class RawLoops {
    interface Loop { long run(long a, long b, long count); }

    static final Unsafe UNSAFE = unsafe();
    static final int MOST = 2 * 65536 + 5, SIZE = 8 * MOST + 512;
    static final long BLOCK = UNSAFE.allocateMemory(SIZE);
    static final ByteBuffer BUFFER = ByteBuffer.allocateDirect(4 * MOST).order(ByteOrder.LITTLE_ENDIAN);
    static final int[] INTS = new int[MOST];

    static Unsafe unsafe() {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
    }

    static void exercise(String label, Loop loop) {
        long digest = 0;
        for (int i = 0; i < 512; i++) UNSAFE.putLong(BLOCK + 8 * i, mix(i, 7));
        UNSAFE.setMemory(BLOCK + 4096, SIZE - 4096, (byte) 3);
        for (int i = 0; i < 400; i++) digest = mix(digest, loop.run(BLOCK, BLOCK + 256, 20 + i % 44));
        for (int gap : new int[] {0, 1, 4, 31, 32, 63, 64, 65, 256}) {
            digest = mix(mix(digest, loop.run(BLOCK + gap, BLOCK, 100)), loop.run(BLOCK, BLOCK + gap, 100));
        }
        for (int count : new int[] {0, -1, 65536, MOST}) digest = mix(digest, loop.run(BLOCK, BLOCK + 256, count));
        for (int at = 0; at < SIZE - 8; at += at < 1024 ? 8 : 4088) digest = mix(digest, UNSAFE.getLong(BLOCK + at));
        print(label, digest, INTS[65536], INTS[MOST - 1]);
    }

    static long checked(long from, long to, long step, long length) {
        long sum = 0;
        try {
            for (long i = from; i < to; i += 2) sum += Objects.checkIndex(i * step + 1, length) + INTS[(int) i];
        } catch (IndexOutOfBoundsException stopped) {
            return ~sum;
        }
        return sum;
    }

    static long offsets(long base, long from, long to) {
        long sum = 0;
        try {
            for (long i = from; i < to; i++) {
                if (base < 0 || i < 0) throw new ArithmeticException();
                sum ^= Math.addExact(base, Math.multiplyExact(24L, i));
            }
        } catch (ArithmeticException stopped) {
            return ~sum;
        }
        return sum;
    }

    public static void main(String[] arguments) {
        exercise("pointer", (a, b, count) -> {
            long at = a, sum = 0;
            for (long end = a + 4 * count; at < end; at += 4) sum += UNSAFE.getInt(at);
            return sum + at - a;
        });
        exercise("map", (a, b, count) -> {
            for (int i = 0; i < (int) count; i++) UNSAFE.putInt(a + 4L * i, UNSAFE.getInt(b + 4L * i + 1) * 5 + 1);
            return 0;
        });
        exercise("widening", (a, b, count) -> {
            for (long i = 0; i < count; i++) UNSAFE.putLong(a + 8 * i, UNSAFE.getInt(b + 4 * i) + 1L);
            return 0;
        });
        exercise("downwards", (a, b, count) -> {
            long last = 1, odd = 0;
            for (long i = count; i > 0; i--, odd += 2) UNSAFE.putShort(a + 6 * i, (short) (last += UNSAFE.getByte(b + i) ^ odd));
            return last + odd;
        });
        exercise("search", (a, b, count) -> {
            for (long i = 0; i < count; i++) if (UNSAFE.getLong(a + 8 * i) == count) return i;
            return -1;
        });
        exercise("into an array", (a, b, count) -> {
            for (long i = 0; i < count; i++) INTS[(int) i] += UNSAFE.getInt(a + 4 * i);
            return 0;
        });
        exercise("an array by offsets", (a, b, count) -> {
            for (long i = 0; i < count; i++) UNSAFE.putInt(INTS, Unsafe.ARRAY_INT_BASE_OFFSET + 4 * i, UNSAFE.getInt(b + 4 * i) >> 1);
            return 0;
        });
        exercise("buffer", (a, b, count) -> {
            int sum = 0;
            for (int at = 0; at < 4 * (int) count; at += 4) BUFFER.putInt(at, sum += BUFFER.getInt(at) + at);
            return sum;
        });
        exercise("blocks", (a, b, count) -> {
            long bytes = Math.max(count, 1), block = UNSAFE.allocateMemory(bytes);
            UNSAFE.setMemory(block, bytes, (byte) count);
            UNSAFE.copyMemory(b, block, bytes / 2);
            UNSAFE.copyMemory(null, block, INTS, Unsafe.ARRAY_INT_BASE_OFFSET, bytes);
            UNSAFE.copyMemory(b, a, bytes);
            UNSAFE.freeMemory(block);
            return INTS[0] + INTS[(int) bytes / 5];
        });
        hot("exact offsets", i -> offsets(i, i & 3, 30));
        long most = Long.MAX_VALUE;
        print("overflowing", offsets(most - 48, 0, 9), offsets(0, most / 24 - 3, most / 24 + 3), offsets(0, -1, 9));
        hot("long checks", i -> checked(i & 3, 30, 3 + (i & 1), 200));
        print("failing", checked(0, 60, 4, 200), checked(0, 30, -1, 200), checked(0, 30, 1L << 62, Long.MAX_VALUE),
            checked((1L << 32) - 8, (1L << 32) + 8, 1, Long.MAX_VALUE), checked(0, 30, 1, -5));
    }
}
