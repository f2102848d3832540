import static support.Check.*;

/** Switches, exception tables, and calls with more arguments than there are registers. */
public class ControlFlow {
    static int table(int key) {
        switch (key) { case -2: return 10; case -1: key += 5; case 0: return key + 20; case 2: case 3: return 30; default: return -1; }
    }

    static int tableAtLimit(int key) {
        return switch (key) { case 0x7ffffffd -> 1; case 0x7ffffffe -> 2; case 0x7fffffff -> 3; default -> 0; };
    }

    static int lookup(int key) {
        return switch (key) { case Integer.MIN_VALUE -> 1; case -1000 -> 2; case 0 -> 3; case 77 -> 4; case 1 << 20 -> 5; case Integer.MAX_VALUE -> 6; default -> 0; };
    }

    static void raise(int kind) throws Exception {
        switch (kind % 5) {
            case 1 -> throw new IllegalStateException();
            case 2 -> throw new java.io.IOException();
            case 3 -> throw new AssertionError();
            case 4 -> throw null;
            default -> {}
        }
    }

    static long nested(int i) {
        long trail = 1;
        try {
            try {
                trail = trail * 7 + 1;
                raise(i);
                trail = trail * 7 + 2;
            } catch (IllegalStateException | NullPointerException e) {
                trail = trail * 7 + 3;
                raise(i / 5);
            } finally {
                trail = trail * 7 + 4;
                raise(i / 25);
            }
        } catch (Exception e) {
            return -trail;
        } catch (Error e) {
            trail += 1000;
        }
        return trail;
    }

    static int finallyWins(int i) {
        outer:
        for (int a = 0; a < 3; a++) for (int b = 0; b < 3; b++) {
            try {
                if (i % 7 == b) throw new Error();
                if (i % 5 == a) return a;
            } finally {
                if (i % 7 == b) continue outer;
                i++;
            }
        }
        return i;
    }

    long mixed(byte a, double b, int c, float d, long e, Object f, char g, double h, short i, float j, boolean k, long l, double m,
            int[] n, float o, double p, int q, double r, float s, String t, double u, long v) {
        return (long) (a + b * 2 + c * 3 + d * 5 + e * 7 + f.hashCode() + g * 11 + h * 13 + i * 17 + j * 19 + (k ? 23 : 29) + l * 31
            + m * 37 + n.length + o * 41 + p * 43 + q * 47 + r * 53 + s * 59 + t.length() + u * 61 + v * 67);
    }

    /** Passes its arguments on in another order, which makes cycles of moves. */
    static double rotate(int depth, long a, long b, long c, long d, long e, long f, long g, double x, double y, double z) {
        return depth == 0 ? a - b * 2 + c * 3 - d * 4 + e * 5 - f * 6 + g * 7 + x - y * 2 + z * 3 : rotate(depth - 1, g, a, b, d, c, e, f, z, x, y);
    }

    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    public static void main(String[] args) {
        for (int key : new int[] {Integer.MIN_VALUE, -1000, -3, -2, -1, 0, 1, 3, 4, 77, 1 << 20, 0x7ffffffc, 0x7ffffffd, 0x7fffffff}) {
            print("switch " + key, table(key), tableAtLimit(key), lookup(key));
        }
        hot("hot switches", i -> table(i % 9 - 4) + tableAtLimit(0x7ffffffa + i % 9) * 100 + lookup(i % 100) * 1000);
        hot("string switch", i -> switch (new String[] {"Aa", "BB", "c"}[i % 3]) { case "Aa" -> 1; case "BB" -> 2; default -> 3; });
        hot("nested handlers", i -> nested(i % 8 == 0 ? i / 8 : 0));
        hot("finally", i -> finallyWins(i % 16 == 0 ? i : 7 * i + 3));
        hot("mixed arguments", i -> new ControlFlow().mixed((byte) i, i / 2.0, -i, i / 4f, i * 3L << 20, "f", (char) -i, 1.5, (short) (i * 9), 2.5f,
            i % 2 == 0, -5, 3.5, new int[i % 3], 4.5f, 5.5, i, 6.5, 7.5f, "text", 8.5, 1L << 33));
        hot("rotated arguments", i -> (long) rotate(i % 9, i, 2, 30, 400, 5000, 60000, 700000, 0.5, i, -3));
        print("recursion", fibonacci(24));
        show("suppressed", () -> {
            try (AutoCloseable a = () -> raise(1); AutoCloseable b = () -> raise(2)) {
                throw new Error("body");
            } catch (Error e) {
                return e.getSuppressed();
            }
        });
    }
}
