import static support.Check.*;
import static support.Forge.*;

import java.io.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Supplier;
import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Uses up what the argument names, works on without it, gives it back, and does it all again. */
public class Exhaustion implements Opcodes {
    static int round;

    public static void main(String[] arguments) throws Throwable {
        for (round = 0; round < 2; round++) {
            Exhaustion.class.getDeclaredMethod(arguments[0]).invoke(null);
            show("afterwards", Exhaustion::work);
            show("an old class file", () -> old().get());
            inParallel(1, () -> print("a new thread"));
        }
    }

    /** Needs the verifier that is a library of the JDK's. */
    static Value old() { return new Forge().withoutFrames(V1_5).function("()I", m -> ops(m, ICONST_5, IRETURN)); }

    /** Loads, links, compiles and collects. */
    static long work() throws Throwable {
        long digest = (int) new Forge().function("()I", m -> ops(m, ICONST_3, IRETURN)).get();
        Map<String, Integer> counts = round == 0 ? new ConcurrentSkipListMap<>() : new WeakHashMap<>();
        for (int i = 0; i < HOT; i++) digest = mix(digest, counts.merge(("key " + i % 100).intern(), i, (a, b) -> b).hashCode());
        churn(30_000);
        System.gc();
        return digest;
    }

    /** Repeats the action until it fails, and gives the error with its message up to the first number. */
    static String exhaust(Action action) {
        try {
            while (true) action.run();
        } catch (Throwable thrown) {
            return String.valueOf(thrown).split("[0-9]")[0];
        }
    }

    /** Several threads fill it at once: with small objects, with arrays and with classes. */
    static void heap() throws Throwable {
        byte[] file = new Forge().type("Filler", OBJECT).bytes();
        List<Supplier<Object>> fillers = List.of(Object::new, () -> new long[40_000], () -> new Forge().define("Filler", file));
        fillers.forEach(Supplier::get);
        Throwable[] errors = new Throwable[fillers.size()];
        CyclicBarrier together = new CyclicBarrier(errors.length);
        inParallel(errors.length, () -> {
            int own = together.await();
            try {
                for (Object[] list = null; ; ) list = new Object[] {list, fillers.get(own).get(), new byte[500]};
            } catch (OutOfMemoryError error) {
                errors[own] = error;
            }
        });
        for (Throwable error : errors) print("heap", error.getMessage().startsWith("Java heap space"));
        message("too long", () -> sink = new byte[Integer.MAX_VALUE]);
        message("many dimensions", () -> sink = new long[1 << 10][1 << 10][1 << 10]);
    }

    /** Does a thing for the first time at every depth from the deepest up, until there is room for it. */
    static Object nearTheEnd(Value value) throws Throwable {
        try {
            return nearTheEnd(value);
        } catch (StackOverflowError error) {
            return value.get();
        }
    }

    static void stack() throws Throwable {
        // The library's own classes are initialized beforehand, since one that overflows stays unusable.
        work();
        show("defining", () -> nearTheEnd(() -> {
            Forge forge = new Forge();
            return forge.define("Deep", forge.type("Deep", OBJECT).bytes()).getFields().length;
        }));
        show("collecting", () -> nearTheEnd(() -> { System.gc(); return new Throwable().getStackTrace().length; }));
        show("a lock", () -> {
            var lock = new java.util.concurrent.locks.ReentrantLock();
            synchronized (lock) { nearTheEnd(() -> { synchronized (lock) { return lock.hashCode(); } }); }
            return Thread.holdsLock(lock);
        });
        show("a long line of superclasses", () -> {
            Forge forge = new Forge();
            for (int i = 0; i < 5000; i++) forge.type("C" + i, i == 0 ? OBJECT : "C" + (i - 1));
            return forge.loadClass("C4999");
        });
    }

    /** Needs a limit on the address space. */
    static void threads() throws Throwable {
        CountDownLatch end = new CountDownLatch(1);
        List<Thread> threads = new ArrayList<>();
        print("threads", exhaust(() -> threads.add(start(end::await))));
        show("meanwhile", Exhaustion::work);
        end.countDown();
        for (Thread thread : threads) thread.join();
    }

    /** Needs that, or a limit on direct memory. */
    static void direct() throws Throwable {
        List<ByteBuffer> buffers = new ArrayList<>();
        print("direct memory", exhaust(() -> buffers.add(ByteBuffer.allocateDirect(200_000))));
        show("meanwhile", Exhaustion::work);
        int count = buffers.size();
        buffers.clear();
        System.gc();
        print("freed", eventually(() -> {
            try {
                while (buffers.size() < count / 2) buffers.add(ByteBuffer.allocateDirect(200_000));
                return true;
            } catch (OutOfMemoryError error) {
                return false;
            }
        }));
        buffers.clear();
        System.gc();
    }

    /** Needs a limit on the address space. */
    static void classes() throws Throwable {
        byte[] file = new Forge().type("Filler", OBJECT).with(w -> List.of("a", "b", "c").forEach(letter -> w.newConst(letter.repeat(60_000)))).bytes();
        print("classes", exhaust(() -> {
            for (List<Class<?>> classes = new ArrayList<>(); ; ) classes.add(new Forge().define("Filler", file));
        }));
    }

    /** Needs a small code cache. Each new signature takes a stub too. */
    static void code() throws Throwable {
        long digest = 0;
        for (int i = 0; i < 60; i++) {
            int steps = 300 + i;
            Object[] arguments = new Object[i];
            Arrays.fill(arguments, 1.0);
            Value function = new Forge().function("(" + "D".repeat(arguments.length) + ")J", m -> {
                ops(m, LCONST_1);
                for (int step = 0; step < steps; step++) {
                    m.visitLdcInsn((long) step);
                    m.visitMethodInsn(INVOKESTATIC, "support/Check", "mix", "(JJ)J", false);
                }
                ops(m, LRETURN);
            }, arguments);
            sink = new Object[] {sink, function};
            for (int call = 0; call < 100; call++) digest += (long) function.get();
        }
        print("code", digest);
    }

    static void descriptors() throws Throwable {
        List<InputStream> streams = new ArrayList<>();
        String jar = System.getProperty("java.class.path");
        Value old = old();
        String error = exhaust(() -> streams.add(new FileInputStream(jar)));
        print("descriptors", error.startsWith("java.io.FileNotFoundException"), streams.size() > 20);
        show("meanwhile", Exhaustion::work);
        show("an old class file meanwhile", old);
        inParallel(1, () -> print("a new thread meanwhile"));
        for (InputStream stream : streams) stream.close();
    }
}
