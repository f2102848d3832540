// jdk: 21
// flags: --add-exports=java.base/jdk.internal.vm=ALL-UNNAMED

import static support.Check.*;

import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;

/** What frozen frames must survive: collections, other threads, other depths, and the end of their code. */
public class Continuations {
    static final ContinuationScope SCOPE = new ContinuationScope("outer"), INNER = new ContinuationScope("inner");

    static void pause() { Continuation.yield(SCOPE); }

    /** Runs `body` to its end, and `between` at each pause. Gives the number of pauses. */
    static int drive(Runnable body, Action between) throws Throwable {
        Continuation continuation = new Continuation(SCOPE, body);
        int pauses = 0;
        for (continuation.run(); !continuation.isDone(); continuation.run(), pauses++) between.run();
        return pauses;
    }

    static long digest;

    static long pausing(long value) { pause(); return value; }

    /** Has values of each kind in locals, on the operand stack and among stack arguments. */
    static double kinds(int a, long b, float c, double d, String e, int[] f, int g, int h, long i, Object j, Object k, int l) {
        Object none = null;
        long sum = a + b * pausing(3) + i;
        double real = c + d * pausing(5);
        f[0] += (int) pausing(l);
        return sum + real + e.length() + f[0] + g + h + (j == k ? 1 : 0) + (none == null ? 2 : 0);
    }

    static void values() throws Throwable {
        int[] round = {0};
        int pauses = drive(() -> {
            for (int i = 0; i < HOT; i++) {
                Object shared = new Object();
                double result = kinds(i, 1L << 40, 0.5f, i / 7.0, "s" + i, new int[] {i}, -1, 2, -i, shared, shared, 9);
                digest = mix(digest, Double.doubleToLongBits(result));
            }
        }, () -> { if (++round[0] % 20_000 == 0) System.gc(); else if (round[0] % 16 == 0) churn(1); });
        print("values", pauses, digest);
    }

    static double descend(int depth, int every) {
        int[] own = {depth};
        if (depth % every == 0) pause();
        double below = depth == 0 ? 0.25 : descend(depth - 1, every);
        if (depth % every == 1) pause();
        return below + own[0];
    }

    static String ascend(int depth) { return depth == 0 ? "" + pausing(7) : ascend(depth - 1); }

    static void fail(int depth) {
        if (depth > 0) fail(depth - 1);
        pause();
        throw new IllegalArgumentException("from the depth");
    }

    static void runAt(int depth, Continuation continuation) {
        if (depth == 0) continuation.run(); else runAt(depth - 1, continuation);
    }

    static void depths() throws Throwable {
        int[] round = {0};
        for (int every : new int[] {1, 5, 31, 1000}) {
            drive(() -> print("descent", every, descend(1000, every)), () -> { if (++round[0] % 300 == 0) System.gc(); });
        }
        drive(() -> print("a reference from the depth", ascend(500)), System::gc);
        drive(() -> message("caught above frozen frames", () -> fail(200)), () -> churn(100));
        message("thrown out of a continuation", () -> drive(() -> fail(200), () -> {}));
        drive(() -> {
            try {
                fail(100);
            } catch (IllegalArgumentException thrown) {
                print("frames in its trace", Arrays.stream(thrown.getStackTrace()).filter(at -> at.getMethodName().equals("fail")).count());
            }
        }, () -> {});
        Continuation moving = new Continuation(SCOPE, () -> print("moved", descend(200, 10)));
        for (int i = 0; !moving.isDone(); i++) {
            int depth = i * 37 % 300;
            start(() -> runAt(depth, moving)).join();
        }
    }

    static int overflow(int depth) {
        try {
            return overflow(depth + 1);
        } catch (StackOverflowError full) {
            return depth;
        }
    }

    static void stackLimit() throws Throwable {
        drive(() -> {
            pause();
            print("overflow in a continuation", overflow(0) > 1000);
            pause();
        }, () -> {});
    }

    interface Shape { int sides(); }
    static class Triangle implements Shape { public int sides() { return 3; } }
    static class Square implements Shape { public int sides() { return 4; } }
    static class Late { static Shape make() { return new Square(); } }
    record Pair(long first, Object second) {}
    static Shape shape = new Triangle();

    /** Optimized code takes `Triangle` for the only shape, and does without the pair. */
    static long measure(int i) {
        Pair pair = new Pair(i, "kept");
        int before = shape.sides();
        pause();
        return pair.first() + 10L * before + 100L * shape.sides() + pair.second().hashCode();
    }

    static void deoptimization() throws Throwable {
        drive(() -> { for (int i = 0; i < HOT; i++) digest = mix(digest, measure(i)); }, () -> {});
        long[] results = new long[3];
        List<Continuation> paused = new ArrayList<>();
        for (int i = 0; i < results.length; i++) {
            int index = i;
            paused.add(new Continuation(SCOPE, () -> results[index] = measure(index)));
        }
        paused.forEach(Continuation::run);
        shape = Late.make();
        for (Continuation continuation : paused) {
            continuation.run();
            churn(2000);
            System.gc();
        }
        print("after the code became invalid", digest, results);
    }

    public static class Guest {
        public static void stay(Runnable pause) { pause.run(); System.out.println("the guest goes on"); }
    }

    /** Only the frozen frame keeps its class. */
    static Continuation guest(List<WeakReference<ClassLoader>> loaders) throws Exception {
        byte[] bytes;
        try (InputStream in = Continuations.class.getResourceAsStream("Continuations$Guest.class")) {
            bytes = in.readAllBytes();
        }
        var loader = new ClassLoader(null) {
            Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
        };
        var lookup = java.lang.invoke.MethodHandles.publicLookup();
        var handle = new java.util.concurrent.atomic.AtomicReference<>(lookup.unreflect(loader.define().getMethod("stay", Runnable.class)));
        Runnable pause = Continuations::pause;
        Continuation continuation = new Continuation(SCOPE, () -> attempt("guest", () -> { handle.getAndSet(null).invokeExact(pause); }));
        continuation.run();
        loaders.add(new WeakReference<>(loader));
        return continuation;
    }

    static void lifetimes() throws Throwable {
        List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
        Continuation kept = guest(loaders);
        guest(loaders);
        print("an abandoned frame's class is unloaded", afterCollections(() -> loaders.get(1).refersTo(null)));
        print("a frozen frame keeps its class", !loaders.get(0).refersTo(null));
        kept.run();
        print("and lets go of it", afterCollections(() -> loaders.get(0).refersTo(null)), kept.isDone());

        List<WeakReference<Object>> seen = new ArrayList<>();
        Continuation dropping = new Continuation(SCOPE, () -> {
            Object held = new Object();
            seen.add(new WeakReference<>(held));
            pause();
            java.lang.ref.Reference.reachabilityFence(held);
            held = null;
            print("a thawed frame keeps nothing", afterCollections(() -> seen.get(0).refersTo(null)));
        });
        dropping.run();
        System.gc();
        print("a frozen frame keeps its objects", !seen.get(0).refersTo(null));
        dropping.run();
    }

    static List<String> names(StackWalker walker) {
        return walker.walk(frames -> frames.map(StackWalker.StackFrame::getMethodName).filter(name -> !name.startsWith("lambda")).toList());
    }

    static void inner() {
        print("inner", 1);
        Continuation.yield(INNER);
        print("inner", 2);
        pause();
        print("inner", 3, names(StackWalker.getInstance()));
    }

    static void outer() {
        Continuation inner = new Continuation(INNER, Continuations::inner);
        inner.run();
        print("the inner one alone", names(inner.stackWalker()));
        inner.run();
        print("outer", inner.isDone());
    }

    static void nesting() {
        Continuation outer = new Continuation(SCOPE, Continuations::outer);
        print("before the start", names(outer.stackWalker()));
        outer.run();
        System.gc();
        print("both", names(outer.stackWalker()));
        outer.run();
        message("run again", outer::run);
        message("yield outside", Continuations::pause);
    }

    static class Initializing {
        static { print("is pinned", Continuation.isPinned(SCOPE)); message("in an initializer", Continuations::pause); }
        static void touch() {}
    }

    static void pinning() throws Throwable {
        print("pauses", drive(() -> {
            Initializing.touch();
            Continuation.pin();
            message("in a critical section", Continuations::pause);
            attempt("a nested one is not pinned", () -> drive(Continuations::pause, () -> {}));
            attempt("one that throws while pinned", () -> drive(() -> { Continuation.pin(); throw new Error(); }, () -> {}));
            Continuation.unpin();
            attempt("unpinned twice", Continuation::unpin);
            pause();
            synchronized (Continuations.class) { message("holding a monitor", Continuations::pause); }
        }, () -> {}));
        attempt("unpin outside", Continuation::unpin);
    }

    public static void main(String[] args) throws Throwable {
        values();
        depths();
        stackLimit();
        deoptimization();
        lifetimes();
        nesting();
        pinning();
    }
}
