import harness.*;

/**
 * A hot method that is costly to compile: hundreds of variables are live at thousands of calls, each of
 * which could be inlined and has checks of its own. The figure to watch is the resident memory.
 */
public final class CompilerMemory implements Workload {
    private static final int VARIABLES = 1000;

    private Operator operator;
    private int calls;

    public static void main(String[] args) {
        Harness.run(new CompilerMemory(), args);
    }

    @Override
    public void setUp(Config config) throws Exception {
        Rng rng = new Rng(config.seed());
        StringBuilder code = new StringBuilder("""
                int[] table = new int[64];
                int at(int i) { return table[i & 63]; }
                int both(int i) { return at(i) + at(i); }
                @Override public int apply(int x) {
                    java.util.Arrays.fill(table, x);
                """);
        for (int i = 0; i < VARIABLES; i++) {
            code.append("int v%d = x + %d;".formatted(i, rng.below(100)));
        }
        for (int i = 0; i < 2 * VARIABLES; i++) {
            code.append("v%d += both(v%d);".formatted(rng.below(VARIABLES), rng.below(VARIABLES)));
        }
        for (int i = 0; i < VARIABLES; i++) {
            code.append("x ^= v%d;".formatted(i));
        }
        operator = Operator.compile(code.append("return x; }"));
        calls = config.scale(100, 20_000, 100_000);
    }

    @Override
    public void iterate(Checksum sum) {
        for (int i = 0; i < calls; i++) {
            sum.add(operator.apply(i));
        }
    }
}
