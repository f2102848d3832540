import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static support.Check.*;

import java.lang.instrument.*;
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;
import support.Forge;

/**
 * Loading, unloading, redefinition, deoptimization and collection, all racing with code that checks its own results.
 * The arguments are how many worlds to go through, and the longest pause of a disturbing thread in microseconds.
 */
public class Races {
    /** A loader with its own copy of the classes whose names start with "World". */
    static final class World extends Forge {
        final Engine engine = (Engine) loadClass("WorldEngine").getConstructor().newInstance();
        final AtomicInteger rounds = new AtomicInteger();

        World() throws Exception {}

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("World")) return super.loadClass(name, resolve);
            synchronized (this) {
                Class<?> known = findLoadedClass(name);
                return known != null ? known : define(name, file(name));
            }
        }
    }

    /** Each change publishes its number once it is complete, and no code may see an older one after that. */
    public abstract static class Engine {
        public volatile int edition, target;
        public abstract void run(int turns) throws Throwable;
        public abstract void addSubclass(int which);
        public abstract void retarget();
    }

    static final Map<String, byte[]> FILES = new ConcurrentHashMap<>();
    static final AtomicReferenceArray<World> worlds = new AtomicReferenceArray<>(3);
    static final Map<String, LongAdder> counts = new ConcurrentSkipListMap<>();
    static Instrumentation agent;
    static volatile boolean isOver;
    public static volatile int sharedEdition;

    public static void premain(String options, Instrumentation instrumentation) { agent = instrumentation; }

    static byte[] file(String name) {
        return FILES.computeIfAbsent(name, key -> {
            try {
                return Forge.bytesOf(name);
            } catch (java.io.IOException e) {
                throw new AssertionError(e);
            }
        });
    }

    /** Gives the class's constant 0x12345678 another value. */
    static void redefine(Class<?> type, int edition) throws Exception {
        String value = new String(java.nio.ByteBuffer.allocate(4).putInt(edition).array(), ISO_8859_1);
        byte[] bytes = new String(file(type.getName()), ISO_8859_1).replace("\u00124Vx", value).getBytes(ISO_8859_1);
        agent.redefineClasses(new ClassDefinition(type, bytes));
    }

    public static final int FIRST_EDITION = 0x12345678;

    public static class Shared { public static int edition() { return 0x12345678; } }

    static int random(int bound) { return ThreadLocalRandom.current().nextInt(bound); }

    static World anyWorld() { return worlds.get(random(worlds.length())); }

    static Thread repeat(String name, int longestPause, Action action) {
        LongAdder count = counts.computeIfAbsent(name, key -> new LongAdder());
        return start(() -> {
            do {
                action.run();
                count.increment();
                if (longestPause > 0) LockSupport.parkNanos(1000L * random(longestPause));
            } while (!isOver);
        });
    }

    static void runAnyWorld() throws Throwable {
        World world = anyWorld();
        world.engine.run(random(8) == 0 ? 50_000 : 500);
        world.rounds.incrementAndGet();
    }

    public static void main(String[] arguments) throws Exception {
        int count = Integer.parseInt(arguments[0]), pause = Integer.parseInt(arguments[1]);
        for (int i = 0; i < worlds.length(); i++) worlds.set(i, new World());
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 3; i++) threads.add(repeat("rounds", 0, Races::runAnyWorld));
        threads.add(repeat("short threads", pause, () -> start(Races::runAnyWorld).join()));
        threads.add(repeat("subclasses", 2 * pause, () -> anyWorld().engine.addSubclass(random(3))));
        threads.add(repeat("call site changes", 2 * pause, () -> anyWorld().engine.retarget()));
        threads.add(repeat("redefinitions", 2 * pause, () -> {
            World world = anyWorld();
            if (random(4) == 0) {
                redefine(Shared.class, FIRST_EDITION + sharedEdition + 1);
                sharedEdition++;
            } else {
                redefine(world.loadClass("WorldEdition"), FIRST_EDITION + world.engine.edition + 1);
                world.engine.edition++;
            }
        }));
        threads.add(repeat("full collections", 2 * pause, System::gc));
        threads.add(repeat("thread dumps", pause, () -> sink = Thread.getAllStackTraces().toString()));

        List<WeakReference<World>> dropped = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int place = i % worlds.length(), rounds = 1 << random(9);
            long changes = counts.get("redefinitions").sum() + random(5);
            if (!eventually(() -> worlds.get(place).rounds.get() >= rounds && counts.get("redefinitions").sum() >= changes)) {
                throw new AssertionError("no progress");
            }
            dropped.add(new WeakReference<>(worlds.getAndSet(place, new World())));
        }
        isOver = true;
        for (Thread thread : threads) thread.join();
        print("all unloaded", afterCollections(() -> dropped.stream().allMatch(world -> world.refersTo(null))));
        System.err.println(count + " worlds, " + counts);
    }
}
