/** One hot method, with an inlined callee and a constant object. */
public class Cached {
    static final int[] TABLE = new int[16];

    static int lookUp(int i) { return TABLE[Callee.index(i)]; }

    public static void main(String[] args) {
        // The constant is elsewhere in the heap, and holds other values, from run to run.
        for (int i = 0; i < TABLE.length; i++) TABLE[i] = i * Integer.parseInt(args[0]);
        long sum = 0;
        for (int i = 0; i < 10_000; i++) sum += lookUp(i);
        System.out.println(sum);
    }
}

class Callee {
    static int index(int i) { return i & 15; }
}
