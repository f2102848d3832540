import java.util.function.IntUnaryOperator;

/** Has branches that are taken always, never, and only once the code is hot. */
public class Covered {
    interface Shape { default int sides() { return 0; } }
    record Square(int size) implements Shape { public int sides() { return size > 0 ? 4 : 0; } }
    enum Never { USED }

    static int classify(int i) {
        if (i == 2_900_000) return Integer.parseInt("late".substring(4) + 7);
        if (i < 0) return Never.USED.ordinal();
        return switch (i % 3) { case 0 -> new Square(i).sides(); case 1 -> new Shape() {}.sides(); default -> 1; };
    }

    public static void main(String[] arguments) {
        IntUnaryOperator twice = i -> 2 * classify(i);
        long sum = 0;
        for (int i = 0; i < 3_000_000; i++) sum += twice.applyAsInt(i);
        System.out.println(sum);
    }
}
