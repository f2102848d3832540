/** `-Xjit:plantFault` miscompiles the second of the three choices in `score`, and nothing else. */
public class Planted {
    static int before(int value) {
        return (value & 8) == 0 ? value : 3;
    }

    static int score(int value) {
        int first = (value & 1) == 0 ? 5 : 7;
        int second = (value & 2) == 0 ? 0x0BADC0DE : 11;
        int third = (value & 4) == 0 ? 13 : 17;
        return first + second + third;
    }

    static int after(int value) {
        return value * 31 + 1;
    }

    public static void main(String[] arguments) {
        int sum = 0;
        for (int index = 0; index < 5000; index++) {
            sum += before(index);
            sum += score(index);
            sum = after(sum);
        }
        System.out.println(sum);
        String mode = arguments.length == 0 ? "" : arguments[0];
        if (mode.equals("varying")) System.out.println(System.nanoTime());
        if (mode.equals("varying") && score(2) != 5 + 11 + 13) throw new AssertionError("a bad score");
    }
}
