import harness.*;

/**
 * A hot method that keeps doing something new: each phase reaches a branch, a receiver class or an
 * exception that none before it did. Every iteration starts with a new class, so it pays for all of that.
 */
public final class Deoptimization implements Workload {
    private static final int PHASES = 150;

    private String source;
    private int calls;

    public static void main(String[] args) {
        Harness.run(new Deoptimization(), args);
    }

    @Override
    public void setUp(Config config) {
        Rng rng = new Rng(config.seed());
        StringBuilder members = new StringBuilder("""
                static class Step { int next(int x) { return x + 1; } }
                Step step = new Step();
                int[] table = new int[8];
                """);
        StringBuilder body = new StringBuilder();
        for (int phase = 1; phase < PHASES; phase++) {
            int k = 2 + rng.below(1000);
            String novelty = switch (phase % 3) {
                case 0 -> "if (phase == %d) a ^= a >>> %d;".formatted(phase, 1 + k % 16);
                case 1 -> {
                    members.append("static class Step%d extends Step { @Override int next(int x) { return x * %d + 1; } }"
                            .formatted(phase, k | 1));
                    yield "if (x == %d) step = new Step%d();".formatted(phase << 20, phase);
                }
                default -> "try { a += table[(((x ^ %d) - 1) >>> 31) << 3]; } catch (RuntimeException e) { a += %d; }"
                        .formatted(phase << 20, k);
            };
            body.append(novelty);
        }
        source = members + "@Override public int apply(int x) { int phase = x >> 20, a = x;" + body
                + "for (int i = 0; i < 16; i++) a = step.next(a); return a; }";
        calls = config.scale(1000, 40_000, 400_000);
    }

    @Override
    public void iterate(Checksum sum) throws Exception {
        Operator operator = Operator.compile(source);
        for (int phase = 0; phase < PHASES; phase++) {
            int total = 0;
            for (int i = 0; i < calls; i++) {
                total += operator.apply(phase << 20 | i);
            }
            sum.add(total);
        }
    }
}
