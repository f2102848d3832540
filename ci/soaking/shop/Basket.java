package shop;

import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Uses what ties an application's classes to the JDK's: lambdas, records, proxies, reflection and class values. */
public final class Basket {
    public record Line(String article, int cents) {}

    private static final ClassValue<String> LABELS = new ClassValue<>() {
        @Override
        protected String computeValue(Class<?> type) { return type.getSimpleName(); }
    };

    private static final IntUnaryOperator PRICES = (IntUnaryOperator) Proxy.newProxyInstance(
        Basket.class.getClassLoader(),
        new Class<?>[] {IntUnaryOperator.class},
        (proxy, method, arguments) -> Basket.class.getMethod("price", int.class).invoke(null, arguments));

    public static int price(int number) { return number * number; }

    public static List<Line> fill(int count) {
        return IntStream.rangeClosed(1, count)
            .mapToObj(number -> new Line(LABELS.get(Line.class) + " " + number, PRICES.applyAsInt(number)))
            .toList();
    }

    public static int total(List<Line> lines) {
        return lines.stream().distinct().collect(Collectors.summingInt(Line::cents));
    }
}
