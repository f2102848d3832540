// jdk: 21
// flags: --add-exports=java.instrument/sun.instrument=ALL-UNNAMED -XX:ReservedCodeCacheSize=3m -XX:-TieredCompilation -Xlog:disable

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static support.Check.*;

import java.io.FileOutputStream;
import java.io.InputStream;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/** Parked threads whose code is redefined, or pushed out of the code cache. */
public class FrozenCode {
    static Instrumentation agent;

    public static void agentmain(String options, Instrumentation instrumentation) { agent = instrumentation; }

    static byte[] file(String name) throws Exception {
        try (InputStream in = FrozenCode.class.getResourceAsStream("FrozenCode$" + name + ".class")) { return in.readAllBytes(); }
    }

    static volatile CountDownLatch gate = new CountDownLatch(0);

    static void pause() {
        try {
            gate.await();
        } catch (InterruptedException unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    /** Parks one thread in `task` when that is new, and more as it gets hot. Gives their results after `meanwhile`. */
    static List<Long> across(LongSupplier task, Action meanwhile) throws Throwable {
        CountDownLatch closed = new CountDownLatch(1);
        List<FutureTask<Long>> results = new ArrayList<>();
        for (int calls : new int[] {0, 100, HOT}) {
            gate = new CountDownLatch(0);
            for (int i = 0; i < calls; i++) task.getAsLong();
            gate = closed;
            results.add(new FutureTask<>(task::getAsLong));
            Thread thread = Thread.startVirtualThread(results.getLast());
            eventually(() -> thread.getState() == Thread.State.WAITING);
        }
        meanwhile.run();
        closed.countDown();
        List<Long> values = new ArrayList<>();
        for (FutureTask<Long> result : results) values.add(result.get());
        return values;
    }

    static class EditedA {
        static int part() { return 1; }
        static long whole() { int before = part(); pause(); return 100 + 10 * before + part(); }
    }

    static class EditedB {
        static int part() { return 2; }
        static long whole() { int before = part(); pause(); return 200 + 10 * before + part(); }
    }

    static void redefine() throws Exception {
        byte[] edited = new String(file("EditedB"), ISO_8859_1).replace("$EditedB", "$EditedA").replace("\u0007EditedB", "\u0007EditedA").getBytes(ISO_8859_1);
        agent.redefineClasses(new ClassDefinition(EditedA.class, edited));
        churn(2000);
        System.gc();
    }

    static class Filler implements LongUnaryOperator {
        public long applyAsLong(long value) {
            long[] a = {value, value + 1, value + 2, value + 3}, b = {a[0] / 3, a[1] / 5, a[2] / 7, a[3] / 9};
            long[][] both = {a, b, {a[0] % b.length, a[1] % b.length}, {b[0] * a[3], b[1] * a[2], b[2] * a[1], b[3] * a[0]}};
            return both[2][0] + both[2][1] + both[3][0] + both[3][1] + both[3][2] + both[3][3];
        }
    }

    static long resting() {
        long[] own = {42};
        pause();
        return own[0];
    }

    /** Runs more code than the cache has room for. */
    static void flood() throws Throwable {
        byte[] bytes = file("Filler");
        List<LongUnaryOperator> copies = new ArrayList<>();
        long digest = 0;
        for (int i = 0; i < 1500; i++) {
            var copy = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass().getDeclaredConstructor().newInstance();
            copies.add((LongUnaryOperator) copy);
            for (int call = 0; call < 40; call++) digest = mix(digest, copies.getLast().applyAsLong(call));
        }
        print("flooded", digest);
    }

    public static void main(String[] arguments) throws Throwable {
        Manifest manifest = new Manifest();
        for (String line : List.of("Manifest-Version 1.0", "Launcher-Agent-Class FrozenCode", "Can-Redefine-Classes true")) {
            manifest.getMainAttributes().putValue(line.split(" ")[0], line.split(" ")[1]);
        }
        new JarOutputStream(new FileOutputStream("agent.jar"), manifest).close();
        sun.instrument.InstrumentationImpl.loadAgent("agent.jar");

        print("old frames call new methods", across(EditedA::whole, FrozenCode::redefine), EditedA.whole());
        print("after the flood", across(FrozenCode::resting, FrozenCode::flood));
    }
}
