// flags: -Xss512k
import static support.Check.*;

public class Stacks {
    static int depth, unwound;
    static void dive() { depth++; try { dive(); } finally { unwound++; } }
    static synchronized long locked(long n) { return locked(n + 1) + 1; }
    static Object reflective() throws Exception { return Stacks.class.getDeclaredMethod("reflective").invoke(null); }
    static int depthWith(long stackSize) throws Exception {
        Thread thread = new Thread(null, () -> { depth = 0; try { dive(); } catch (StackOverflowError e) { sink = e; } }, "diver", stackSize);
        thread.start(); thread.join();
        return depth;
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) attempt("overflow", Stacks::dive);
        print("every frame unwound", depth == unwound, depth > 1000);
        attempt("while locked", () -> locked(0)); print("unlocked", Thread.holdsLock(Stacks.class));
        try { reflective(); } catch (Throwable t) { while (t.getCause() != null) t = t.getCause(); print("through reflection", t.getClass()); }
        print("stack sizes", depthWith(8 << 20) > depthWith(256 << 10), ((Throwable) sink).getStackTrace().length);
        show("trace", () -> new Error().getStackTrace());
        show("walker", () -> StackWalker.getInstance().walk(frames -> frames.map(f -> f.getMethodName() + f.getLineNumber() + "@" + f.getByteCodeIndex()).toList()));
        show("caller", () -> StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass());
    }
}
