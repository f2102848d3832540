import harness.*;

/**
 * More code than the code cache holds. The program works with one module at a time, and keeps them
 * all, so only evicting the code that has gone cold makes room.
 */
public final class CodeCache implements Workload {
    private static final int METHODS = 40;

    private Operator[] modules;
    private int calls;

    public static void main(String[] args) {
        Harness.run(new CodeCache(), args);
    }

    @Override
    public void setUp(Config config) throws Exception {
        Rng rng = new Rng(config.seed());
        modules = new Operator[config.scale(4, 80, 200)];
        calls = config.scale(100, 15_000, 100_000);
        for (int i = 0; i < modules.length; i++) {
            modules[i] = Operator.compile(module(rng));
        }
    }

    @Override
    public void iterate(Checksum sum) {
        for (Operator module : modules) {
            for (int i = 0; i < calls; i++) {
                sum.add(module.apply(i % 4));
            }
        }
    }

    private static String module(Rng rng) {
        StringBuilder members = new StringBuilder("int[] table = new int[64];");
        StringBuilder calls = new StringBuilder();
        for (int method = 0; method < METHODS; method++) {
            members.append("int m").append(method).append("(int a) { int[] t = table; int b = 1;");
            for (int i = 0; i < 20; i++) {
                members.append("if ((a & ").append(1 << rng.below(12)).append(") == 0) b += t[a & 63]; else a += b ^ ")
                        .append(rng.below(30_000)).append(";");
            }
            members.append("return a + b; }");
            calls.append("x += m").append(method).append("(y);");
        }
        return members + "@Override public int apply(int y) { int x = 0;" + calls + "return x; }";
    }
}
