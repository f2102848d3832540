import static support.Check.*;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Objects that meet in merges, and boxes, are optimized away. The last round of each case makes them real again. */
public class Escapes {
    static final class Point {
        int x;
        double y;
        Point(int x, double y) { this.x = x; this.y = y; }
        Point plus(Point other) { return new Point(x + other.x, y + other.y); }
    }

    static Object kept;

    static boolean isLast(int i) { return i == HOT - 1; }

    static int carried(int i) {
        Point sum = new Point(0, 0);
        for (int k = 0; k < 4; k++) {
            sum = sum.plus(new Point(i, k));
            if (isLast(i) && k == 2) kept = sum;
        }
        return sum.x + (int) sum.y;
    }

    static int either(int i) {
        Point chosen = (i & 1) == 0 ? new Point(i, 1) : new Point(-i, 2);
        chosen.x++;
        if (isLast(i)) kept = chosen;
        return chosen.x + (int) chosen.y;
    }

    static int aliased(int i) {
        Point first = new Point(i, 1), chosen = (i & 1) == 0 ? new Point(7, 2) : first;
        chosen.x += 5;
        return first.x + (isLast(i) && first == chosen ? 1000 : 0);
    }

    static int swapped(int i) {
        int[] a = {i, 1}, b = {2, i};
        for (int k = 0; k < (i & 3); k++) {
            int[] old = a;
            a = b;
            b = (i & 4) == 0 ? old : a;
            a[0]++;
        }
        return a[0] * 3 + b[0] + b.length;
    }

    /** Small boxes are the cached ones, and a large one stays itself. */
    static int boxes(int i) {
        int zero = (HOT - 1 - i + 300) % 600 - 300;
        Integer none = zero, least = zero - 128, most = zero + 127, above = zero + 128, below = zero - 129, same = above;
        Long wide = zero - 128L;
        Short narrow = (short) (zero + 127);
        Character character = (char) (zero + 127);
        if (isLast(i)) {
            kept = java.util.List.of(none == Integer.valueOf(0), least == Integer.valueOf(-128), most == Integer.valueOf(127),
                    above == Integer.valueOf(128), below == Integer.valueOf(-129), above == same, wide == Long.valueOf(-128),
                    narrow == Short.valueOf((short) 127), character == Character.valueOf((char) 127), above, below);
        }
        return none + least + most + same + below + (int) (long) wide + narrow + character;
    }

    static int counted(int i) {
        Integer sum = 0;
        for (Integer k = 0; k < 3; k++) {
            sum += k * (i & 255);
            if (isLast(i) && k == 1) kept = sum == Integer.valueOf(sum.intValue());
        }
        return sum;
    }

    static int largest(int i) {
        Integer own = i + 1000, best = (i & 1) == 0 ? Integer.valueOf(-5000) : own;
        if (isLast(i)) kept = best == own;
        return best - own;
    }

    /** Each path that lets the object go sees the stores so far, and one object under all its names. */
    static int sometimes(int i) {
        Point point = new Point(i, 1);
        Object[] holder = {point, "constant"};
        point.x += 2;
        switch (i & 15) {
            case 3 -> {
                kept = holder;
                point.y = 5;
                return ((Point) ((Object[]) kept)[0]).x + (int) point.y + (holder[0] == point ? 100 : 0);
            }
            case 7 -> {
                point.x++;
                kept = point;
                ((Point) kept).x *= 2;
                if (i > HOT - 16) System.gc();
                return point.x + holder.length;
            }
            default -> { return point.x - (int) point.y; }
        }
    }

    /** This object is still in use after the path on which it escapes. */
    static int rejoined(int i) {
        Point point = new Point(i, 1);
        if ((i & 15) == 0) kept = point;
        point.x++;
        return point.x + ((Point) kept).x;
    }

    static int twice(int i) { return 2 * i; }
    static int negated(int i) { return -i; }
    static boolean isOdd(int i) { return (i & 1) != 0; }

    static MethodHandle guarded(String test) {
        try {
            var lookup = MethodHandles.lookup();
            var type = MethodType.methodType(int.class, int.class);
            return MethodHandles.guardWithTest(lookup.findStatic(Escapes.class, test, type.changeReturnType(boolean.class)),
                    lookup.findStatic(Escapes.class, "twice", type), lookup.findStatic(Escapes.class, "negated", type));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static final MethodHandle RARELY = guarded("isLast"), OFTEN = guarded("isOdd");

    static String describeKept() { return kept instanceof Point point ? point.x + " " + point.y : String.valueOf(kept); }

    public static void main(String[] args) throws Throwable {
        hot("carried round a loop", i -> carried(i));
        show("kept", Escapes::describeKept);
        hot("one of two", i -> either(i));
        show("kept", Escapes::describeKept);
        hot("aliased", i -> aliased(i));
        hot("swapped", i -> swapped(i));
        hot("boxes", i -> boxes(i));
        show("kept", Escapes::describeKept);
        hot("boxed counters", i -> counted(i));
        show("kept", Escapes::describeKept);
        hot("a box under two names", i -> largest(i));
        show("kept", Escapes::describeKept);
        hot("escaping sometimes", i -> sometimes(i));
        hot("escaping, and then in use", i -> rejoined(i));
        hot("guarded handles", i -> (int) RARELY.invokeExact(i) + (int) OFTEN.invokeExact(i));
    }
}
