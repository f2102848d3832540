import static support.Check.*;

import java.util.Arrays;

/** Loops in which hoisting a load, a check or a division would be wrong, and the library's array kernels. */
public class Loops {
    static class Cell { int value; volatile boolean done; }

    static long strided(int[] array, int from, int to, int step, int offset) {
        long sum = 0;
        try {
            if (step > 0) for (int i = from; i <= to; i += step) sum = sum * 3 + array[i + offset];
            else for (int i = to; i >= from; i += step) sum = sum * 3 + array[i + offset];
        } catch (ArrayIndexOutOfBoundsException e) {
            return ~sum;
        }
        return sum;
    }

    static class Box { int[] items = {1, 2, 3}; }
    /** Its field lies where a box has its array, and is no address. */
    static class Bits { int bits = 0x7ffffff0; }

    static int chosenAfterCast(Object object, Box other, int n) {
        if (((n & 4) == 0 ? object : other) == null) return -1;
        int sum = 0;
        for (int i = 0; i < n; i++) sum += object instanceof Box box ? ((n & 4) == 0 ? box : other).items.length : i;
        return sum;
    }

    static int castAfterCopiedLoop(Object[] objects, boolean odd, int n) {
        int sum = 0, i = 0;
        Object last;
        do {
            last = objects[i];
            if (odd) sum += i * n; else sum ^= i / 3;
        } while (last.getClass() != String.class && ++i < n);
        for (int j = 0; j < n; j++) {
            sum += last instanceof Box box ? box.items.length : j;
            for (int k = 0; k < j; k++) sum *= 3;
        }
        return sum;
    }

    /** The walk starts at a constant class that has no superclass, whose mirror must not be read before the loop. */
    static int superclassesOfObject(int rounds) {
        int count = 0;
        for (int i = 0; i < rounds; i++) count += Object.class.getSuperclass() == null ? i : -1;
        return count;
    }

    public static void main(String[] args) throws Exception {
        int[] data = new int[24];
        Arrays.setAll(data, i -> i * i - 50);
        hot("no superclass", n -> superclassesOfObject(n % 7));
        hot("strides", n -> strided(data, n % 3, n % 23, n % 2 == 0 ? 1 + n % 5 : -1 - n % 3, n % 211 == 0 ? n % 9 - 4 : 0));
        print("the index wraps", strided(data, Integer.MAX_VALUE - 5, Integer.MAX_VALUE, 2, 5 - Integer.MAX_VALUE), strided(data, 1, Integer.MAX_VALUE, Integer.MAX_VALUE, 0));
        hot("guarded division", n -> { int d = n % 3, sum = 0; for (int i = 0; i < 8; i++) if (d != 0) sum += n / d; return sum; });
        hot("guarded cast", n -> { Object o = n % 2 == 0 ? data : "abc"; int sum = 0; for (int i = 0; i < 8; i++) if (o instanceof int[] a) sum += a[3]; return sum; });
        Box box = new Box();
        Object[] boxes = new Object[10], others = new Object[10];
        Arrays.fill(boxes, box);
        Arrays.fill(others, new Bits());
        hot("a choice after a cast", n -> chosenAfterCast(n % 7 == 0 ? others[0] : box, box, 8 + n % 8));
        hot("a cast after a copied loop", n -> castAfterCopiedLoop(n % 7 == 0 ? others : boxes, n % 2 == 0, 10));
        hot("aliased arrays", n -> { int[] a = data.clone(), b = n % 2 == 0 ? a : data; for (int i = 1; i < 12; i++) a[i] = b[i - 1] + b[5]; return a[11]; });
        hot("swapped variables", n -> { long a = n, b = 1, last = 0; for (int i = 0; i < n % 9; i++) { last = a; a = b; b = last + i; } return a * 7 + b * 3 + last; });
        hot("an object from the last round", n -> { Cell old = new Cell(); int sum = 0; for (int i = 0; i < 4; i++) { Cell c = new Cell(); c.value = n + i; sum += old.value; old = c; } return sum; });
        hot("narrow counter", n -> { int count = 0; for (byte b = (byte) (120 + n % 8); b > 0; b++) count++; return count; });
        hot("order of a float sum", n -> { float sum = 1e8f; for (int i = 0; i < 16; i++) sum += data[i] * 0.1f; return Float.floatToIntBits(sum); });
        String[] texts = {"the quick brown fox jumps over the lazy dog, twice over", "the quick brown fox jumps \u00f6ver", "the quick brown \u20ac fox jumps over"};
        for (int n = 0; n < 3; n++) {
            String text = texts[n], other = texts[(n + 1) % 3];
            long digest = 0;
            for (int i = 0; i < 3000; i++) {
                String a = text.substring(i % 2, i % 29 + 1), b = other.substring(0, i % 29 + 1);
                digest = mix(digest, a.hashCode() + a.compareTo(b) * 3 + a.indexOf('o') * 5 + a.indexOf("fox") * 7 + (a.equals(b) ? 11 : 0)
                    + Arrays.mismatch(a.toCharArray(), b.toCharArray()) * 13 + a.getBytes("UTF-8").length * 17);
            }
            print("strings " + n, digest);
        }
        Cell cell = new Cell();
        Thread reader = start(() -> { while (!cell.done) sink = cell.value; print("a volatile read publishes", cell.value); });
        Thread.sleep(100);
        cell.value = 5; cell.done = true;
        reader.join();
    }
}
