/** Gives the JIT a reason for each thing that it does. */
public class Climb {
    static class Step { int size() { return 1; } }
    static class LongStep extends Step { @Override int size() { return 3; } }
    static class Late { static Step step() { return new LongStep(); } }

    static Step step = new Step();

    static long walk(int length, boolean turn) {
        long sum = 0;
        for (int i = 0; i < length; i++) {
            if (turn && i == 5) step = Late.step();
            sum = sum * 31 + step.size();
        }
        return sum;
    }

    /** Its own frame is on the stack when the subclass is linked. */
    static long walkAndCall(Runnable midway) {
        long before = step.size();
        midway.run();
        return before * 10 + step.size();
    }

    public static void main(String[] args) {
        long sum = 0;
        Runnable[] midways = {() -> {}, () -> {}, () -> {}, () -> {}, () -> {}, () -> walk(10, true)};
        for (int i = 0; i < 100_000; i++) sum += walkAndCall(midways[i % 5]);
        for (int i = 0; i < Integer.parseInt(args[0]); i++) sum += walk(1000 + i % 2, false);
        System.out.println(sum + " " + walkAndCall(midways[5]) + " " + walk(10, false));
    }
}
