import static support.Check.*;

import java.util.concurrent.CountDownLatch;

public class Initialization {
    static int note(String name) { print("initializing", name); return 1; }
    interface Plain { int X = note("Plain"); }
    interface Defaulted { int Y = note("Defaulted"); default void m() {} }
    static class Parent { static int inherited = note("Parent"); }
    static class Child extends Parent implements Plain, Defaulted { static final String CONSTANT = "c"; static { note("Child"); } }
    static class CycleA { static int a = CycleB.b + 1; }
    static class CycleB { static int b = CycleA.a + 10; }
    static class Broken { static int x = 1 / (note("Broken") - 1); static void m() {} }
    static class BrokenChild extends Broken {}
    static class Fatal { static { if (true) throw new AssertionError(); } }
    static final CountDownLatch entered = new CountDownLatch(1);
    static class Slow {
        static int value;
        static int get() { return value; }
        static {
            // Compiled while only this thread may use the class.
            hot("inside the initializer", i -> readSlow());
            entered.countDown();
            java.util.concurrent.locks.LockSupport.parkNanos(50_000_000);
            value = 42;
        }
    }
    static int readSlow() { return Slow.get(); }
    static class Doomed {
        static int value = 1;
        static { hot("before the failure", i -> readDoomed()); if (true) throw new IllegalStateException(); }
    }
    static int readDoomed() { return Doomed.value; }
    static class Ancestor {
        static int seed = 7;
        int value = seed;
        static { new Heir(); if (true) throw new IllegalStateException(); }
    }
    static class Heir extends Ancestor {}
    static class Late { static int value = note("Late") + 4; }

    public static void main(String[] args) throws Exception {
        print("no trigger", Child.CONSTANT, Child.class, new Child[1].length, sink instanceof Child, Class.forName("Initialization$Child", false, Child.class.getClassLoader()));
        print("inherited static", Child.inherited);
        print("new", new Child().getClass());
        print("interface field", Child.X);
        print("cycle", CycleA.a, CycleB.b);
        show("failure", () -> Broken.x); message("second use", () -> Broken.m()); show("subclass", () -> new BrokenChild());
        show("an error is not wrapped", () -> new Fatal());
        Thread rival = start(() -> { entered.await(); sink = readSlow(); });
        print("initializer's thread", readSlow());
        rival.join();
        print("waiting thread", sink);
        show("fails after compiling", () -> readDoomed()); show("and stays failed", () -> readDoomed());
        show("fails after its subclass is initialized", () -> Ancestor.seed);
        hot("and its constructor still runs", i -> { try { return new Heir().value; } catch (NoClassDefFoundError e) { return -1; } });
        hot("first use in hot code", i -> i == HOT - 2 ? Late.value : i);
    }
}
