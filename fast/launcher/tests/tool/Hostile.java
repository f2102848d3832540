import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.function.IntUnaryOperator;

/** Runs a hot class whose name is markup, a terminal's escape and a line end. */
public class Hostile extends ClassLoader {
    static final String NAME = "</script><img src=x onerror=alert(1)><!--\"'&\u001b[2J\n".replace('[', '(');

    public static class Victim_with_a_name_that_is_long_enough_to_overwrite implements IntUnaryOperator {
        static int mix(int value) {
            return value * 31 + "</script><b>".length();
        }

        public int applyAsInt(int value) {
            return mix(value) >>> 3;
        }
    }

    public static void main(String[] arguments) throws Exception {
        String old = "Hostile$Victim_with_a_name_that_is_long_enough_to_overwrite";
        String file = new String(Hostile.class.getResourceAsStream(old + ".class").readAllBytes(), ISO_8859_1);
        byte[] bytes = file.replace(old, NAME + "_".repeat(old.length() - NAME.length())).getBytes(ISO_8859_1);
        Class<?> victim = new Hostile().defineClass(null, bytes, 0, bytes.length);
        IntUnaryOperator operator = (IntUnaryOperator) victim.getConstructor().newInstance();
        int sum = 0;
        for (int index = 0; index < 10_000; index++) sum += operator.applyAsInt(index);
        System.out.println(sum);
    }
}
