import harness.*;

/**
 * Two hot methods of 60 KB each, of the kinds that generators write: a long row of rules with
 * branches, calls and small loops, and a state machine that is one switch in a loop.
 */
public final class HugeMethod implements Workload {
    private Operator rules;
    private Operator machine;
    private int calls;

    public static void main(String[] args) {
        Harness.run(new HugeMethod(), args);
    }

    @Override
    public void setUp(Config config) throws Exception {
        Rng rng = new Rng(config.seed());
        rules = Operator.compile(rules(rng, config.scale(500, 2020, 2020)));
        machine = Operator.compile(machine(rng, config.scale(290, 1165, 1165)));
        calls = config.scale(3000, 10_000, 50_000);
    }

    @Override
    public void iterate(Checksum sum) {
        for (int i = 0; i < calls; i++) {
            sum.add(rules.apply(i % 16)).add(machine.apply(i % 16));
        }
    }

    private static String rules(Rng rng, int count) {
        StringBuilder code = new StringBuilder("""
                int[] table = new int[64];
                int total;
                static int mix(int a, int b) { return a * 31 + (b >>> 3); }
                @Override public int apply(int x) {
                    int[] t = table;
                    java.util.Arrays.fill(t, x);
                    total = 0;
                    int a = x, b = x + 1, c = x + 2;
                """);
        for (int i = 0; i < count; i++) {
            int k = 200 + rng.below(30_000);
            code.append(switch (i % 8) {
                case 0, 4 -> "if ((a & %d) == 0) b += a ^ %d; else c -= b >> 3;".formatted(1 << k % 12, k);
                case 1, 5 -> "a = mix(a, c) + t[b & 63] + %d; b ^= a >>> 7;".formatted(k);
                case 2, 6 -> "t[c & 63] += a - %d; total += b;".formatted(k);
                case 3 -> "c = Math.max(c & 32767, %d) + total + new int[] {a, b}[1];".formatted(k);
                default -> "for (int i = 0; i < (a & 3); i++) b += t[i] * %d;".formatted(k);
            });
        }
        return code.append("return a + b + c; }").toString();
    }

    private static String machine(Rng rng, int states) {
        StringBuilder code = new StringBuilder("""
                int[] seen = new int[64];
                @Override public int apply(int x) {
                    int state = x, a = x, b = 1;
                    for (int step = 0; step < 1000; step++) {
                        switch (state) {
                """);
        for (int state = 0; state < states; state++) {
            code.append("case %d: a = a * %d + b; b ^= a >>> 9; seen[%d]++; state = (a & 64) == 0 ? %d : %d; continue;"
                    .formatted(state, 3 + 2 * rng.below(9999), state % 64, rng.below(states), (state + 1) % states));
        }
        return code.append("} } return a + b; }").toString();
    }
}
