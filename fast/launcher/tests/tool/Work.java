import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongBinaryOperator;

/** Prints a checksum. Its argument changes the profiles, but not which classes load. */
public class Work {
    interface Shape {
        long area();
    }

    record Square(int side) implements Shape {
        public long area() {
            return (long) side * side;
        }
    }

    record Strip(int length) implements Shape {
        public long area() {
            return 3L * length;
        }
    }

    static long total(List<Shape> shapes, LongBinaryOperator add) {
        long total = 0;
        for (Shape shape : shapes) {
            total = add.applyAsLong(total, shape.area());
        }
        return total;
    }

    static int divide(int dividend, int divisor) {
        try {
            return dividend / divisor;
        } catch (ArithmeticException e) {
            return -1;
        }
    }

    public static void main(String[] args) {
        int odds = Integer.parseInt(args[0]);
        Map<String, Long> totals = new HashMap<>();
        for (int round = 0; round < 30_000; round++) {
            List<Shape> shapes = new ArrayList<>();
            for (int index = 0; index < 6; index++) {
                shapes.add((round + index) % odds == 0 ? new Square(index) : new Strip(round));
            }
            // The last division loses a bet.
            long total = total(shapes, (a, b) -> a + b) + divide(round, 29_999 - round);
            totals.merge("key" + round % 10, total, Long::sum);
        }
        System.out.println(totals);
    }
}
