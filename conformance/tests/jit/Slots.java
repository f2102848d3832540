/** A local is loaded, another is stored, and then the loaded value is used, with a collection in between. */
public class Slots {
    static Object sink;

    static int shuffle(int i) {
        int[] a = {i, i + 1};
        Object b;
        return pick(a, b = a = new int[100 + i % 3], b) + a.length;
    }

    static int pick(int[] first, Object second, Object third) {
        sink = first;
        return second == third ? first[1] : -1;
    }

    static long spin(int length) {
        long sum = 0;
        for (int i = 0; i < length; i++) sum = sum * 31 + (i % 3 == 0 ? 1 : i);
        return sum;
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 50_000; i++) sum += shuffle(i);
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            sum += spin(5_000_000);
            // Frees the bodies that have been replaced.
            System.gc();
        }
        System.out.println(sum);
    }
}
