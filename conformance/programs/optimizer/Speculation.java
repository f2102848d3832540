import static support.Check.*;

import java.lang.invoke.*;

/** Each case runs until it is hot, and then breaks what the optimizer may have assumed. */
public class Speculation {
    static boolean late(int i) { return i >= HOT - 3; }
    static class Shape { int area() { return 1; } }
    static class Square extends Shape { int area() { return 4; } }
    static class Loader { static Shape square() { return new Square(); } }
    interface Op { int apply(int x); }
    static class Box { int value; Object link; Box(int value) { this.value = value; } }
    static final java.util.List<int[]> PAIR = java.util.List.of(new int[] {1}, new int[] {2});
    static final java.util.List<int[]> TRIO = java.util.List.of(new int[] {1}, new int[] {2}, new int[] {3});
    static final java.util.Map<String, int[][]> GRID = java.util.Map.of("k", new int[][] {{1}});
    static Shape shape = new Shape();
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle TARGET = SITE.dynamicInvoker();

    /** The subclass is loaded between two calls within one frame. */
    static int aroundLoad(int i) {
        int before = shape.area();
        swap(i);
        return before * 10 + shape.area();
    }
    static void swap(int i) { if (late(i)) shape = Loader.square(); }

    static class Unlinked implements Op { public int apply(int x) { return x + 1; } }

    /** The class is loaded when this is compiled, but its interface table is filled only inside the loop. */
    static int linksInLoop(int rounds) {
        int sum = 0;
        for (int i = 0; i < rounds; i++) sum = ((Op) new Unlinked()).apply(sum);
        return sum;
    }

    static int sum(int[] array, int from, int to, Box progress) {
        try {
            for (int i = from; i != to; i++) progress.value += array[i]++;
        } catch (IndexOutOfBoundsException | NullPointerException e) {
            return -progress.value;
        }
        return progress.value;
    }

    static long rare(int i, long wide, double real, Object reference) {
        if (!late(i)) return wide;
        System.gc();
        return wide + (long) real + reference.toString().length();
    }

    static long longLoop(long wide, float single, double real, Box box) {
        int[] cells = new int[16];
        synchronized (box) {
            for (int outer = 0; outer < 30; outer++) for (int i = 0; i < 20_000; i++) {
                wide += cells[i & 15]++; single += 0.5f; real += single; box.value ^= i;
                if (outer == 28 && i == 777) { System.gc(); wide += Thread.holdsLock(box) ? 1 : 2; }
            }
        }
        return wide + (long) single + (long) real + box.value;
    }

    public static void main(String[] args) {
        hot("subclass loaded under a frame", Speculation::aroundLoad);
        Op[] ops = {x -> x + 1, x -> x * 2, x -> -x, x -> x >> 1, x -> 7};
        hot("new receivers", i -> ops[i < HOT / 2 ? 0 : late(i) ? 2 + i % 3 : i % 2].apply(i));
        hot("untaken branch in a callee", i -> (1L << 40) + i * 0.5f > 0 ? i + rare(i, (long) i << 32, i / 3.0, new StringBuilder("abc")) : 0);
        int[] array = new int[20];
        hot("range, with effects before it", i -> sum(array, 0, late(i) ? 21 : 20, new Box(0)));
        hot("null, and an empty loop", i -> sum(late(i) ? null : array, 0, i % 2, new Box(3)));
        hot("index overflow", i -> sum(array, late(i) ? Integer.MAX_VALUE : 1, late(i) ? Integer.MIN_VALUE + 2 : 4, new Box(1)));
        hot("cast", i -> { Object o = late(i) ? "s" : (Object) i; try { return (Integer) o; } catch (ClassCastException e) { return -1; } });
        hot("first division by zero", i -> { int step = 1; try { step = 2; return i / (late(i) ? 0 : 3); } catch (ArithmeticException e) { return step; } });
        hot("late aliasing", i -> { Box a = new Box(1), b = late(i) ? a : new Box(2); int old = a.value; b.value = 9; return old * 10 + a.value; });
        hot("a cycle escapes while locked", i -> {
            Box a = new Box(i), b = new Box(-i);
            a.link = b; b.link = new Object[] {a};
            synchronized (a) { synchronized (b) { synchronized (a) {
                if (late(i)) { sink = b; System.gc(); ((Box) sink).value++; a.notify(); b.notify(); }
            } } }
            return a.value * 3 + b.value + (((Object[]) b.link)[0] == a ? 1 : 0) + (late(i) && Thread.holdsLock(a) ? 100 : 0);
        });
        hot("an exception releases a lock", i -> {
            try { synchronized (array) { return array[late(i) ? -1 : 0]; } } catch (RuntimeException e) { return Thread.holdsLock(array) ? 1 : 2; }
        });
        hot("call site retargeted", i -> { int old = (int) TARGET.invokeExact(); if (late(i)) SITE.setTarget(MethodHandles.constant(int.class, i)); return old * 3 + (int) TARGET.invokeExact(); });
        hot("trace through inlined frames", i -> { try { return rare(i, 1, 1, null); } catch (NullPointerException e) { return e.getStackTrace()[0].getLineNumber() * 100 + e.getStackTrace().length; } });
        hot("arrays in immutable collections change", i -> PAIR.get(0)[0]++ + 3L * TRIO.get(2)[0]++ + 7L * GRID.get("k")[0][0]++);
        Box old = new Box(0);
        System.gc();
        hot("old object points to young", i -> { int seen = old.link instanceof Box b ? b.value : 0; old.link = new Box(i); sink = new int[200]; return seen; });
        print("linked in a loop", Unlinked.class.getName(), linksInLoop(Op.class.getName().length()));
        print("entered in mid-loop", 5L + longLoop(1L << 40, 1, 2, new Box(3)));
    }
}
