// jdk: 21
import static support.Check.*;

import java.util.List;

/** Switches on types, records and enums, which link through the library's bootstrap methods. */
public class Patterns {
    sealed interface Shape {}
    record Circle(int radius) implements Shape {}
    record Pair(Shape left, Shape right) implements Shape {}
    enum Mark implements Shape { DOT, DASH }
    record Faulty(int value) { public int value() { throw new IllegalStateException(); } }

    static int size(Shape shape) {
        return switch (shape) {
            case Circle(int radius) when radius > 50 -> -radius;
            case Circle circle -> circle.radius();
            case Pair(Circle(var radius), Mark mark) -> radius * (mark.ordinal() + 2);
            case Pair(Shape left, Shape right) -> size(left) + size(right);
            case Mark.DOT -> 1;
            case Mark.DASH -> 3;
        };
    }

    static String kind(Object object) {
        return switch (object) {
            case null -> "null";
            case String text when text.isEmpty() -> "empty";
            case CharSequence text -> "text " + text.length();
            case Integer number -> "int " + number;
            case int[] numbers -> "ints " + numbers.length;
            default -> "other";
        };
    }

    static int weight(Mark mark) {
        return switch (mark) { case null -> 0; case DOT -> 1; case Mark other -> other.name().length(); };
    }

    static Shape shape(int i) {
        return switch (i % 5) {
            case 0, 1 -> new Circle(i % 100);
            case 2 -> Mark.values()[i & 1];
            default -> new Pair(shape(i / 5), shape(i / 7));
        };
    }

    public static void main(String[] args) {
        Object[] objects = {null, "", "abc", new StringBuilder("x"), 7, new int[2], List.of()};
        hot("records", i -> size(shape(i)));
        hot("types", i -> kind(objects[i < HOT / 2 ? 2 : i % objects.length]).hashCode());
        hot("enums", i -> weight(i % 3 == 0 ? null : Mark.values()[i & 1]));
        show("null without a case", () -> size(null));
        show("an accessor throws", () -> (Object) new Faulty(1) instanceof Faulty(int value));
    }
}
