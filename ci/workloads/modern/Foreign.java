import static java.lang.foreign.ValueLayout.*;

import harness.*;
import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.Arrays;

/** Calls of the C library, calls from it, and loops over memory outside the heap. The first argument names the case. */
@SuppressWarnings("restricted")
public final class Foreign implements Workload {
    private static final int COUNT = 4096;
    private static final Linker LINKER = Linker.nativeLinker();
    private static final MethodHandle ABS = link("abs", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
    private static final MethodHandle STRLEN = link("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS));
    private static final MethodHandle QSORT = link("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
    private static final StructLayout PARTICLE =
        MemoryLayout.structLayout(JAVA_INT.withName("x"), JAVA_INT.withName("speed"), JAVA_LONG.withName("bounces"));
    private static final VarHandle X = member("x"), SPEED = member("speed"), BOUNCES = member("bounces");

    private final String name;
    private final Arena arena = Arena.ofConfined();
    private final MemorySegment input = arena.allocate(JAVA_INT, COUNT), work = arena.allocate(JAVA_INT, COUNT);
    private MemorySegment comparator;
    private int rounds;

    private Foreign(String name) {
        this.name = name;
    }

    public static void main(String[] args) {
        Harness.run(new Foreign(args[0]), Arrays.copyOfRange(args, 1, args.length));
    }

    private static MethodHandle link(String function, FunctionDescriptor type) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(function), type);
    }

    private static VarHandle member(String name) {
        return PARTICLE.arrayElementVarHandle(MemoryLayout.PathElement.groupElement(name));
    }

    @Override
    public void setUp(Config config) throws ReflectiveOperationException {
        rounds = config.scale(2, 100, 1000);
        Rng random = new Rng(config.seed());
        for (int i = 0; i < COUNT; i++) input.setAtIndex(JAVA_INT, i, (int) random.nextLong());
        AddressLayout toInt = ADDRESS.withTargetLayout(JAVA_INT);
        FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, toInt, toInt);
        comparator = LINKER.upcallStub(MethodHandles.lookup().findStatic(Foreign.class, "compare", type.toMethodType()), type, arena);
    }

    @Override
    public void iterate(Checksum sum) {
        try {
            for (int round = 0; round < rounds; round++) {
                work.copyFrom(input);
                sum.add(round(round));
            }
        } catch (Throwable thrown) {
            throw new IllegalStateException(thrown);
        }
    }

    private long round(int round) throws Throwable {
        long sum = 0;
        switch (name) {
            case "downcall" -> sum = distances(round, 100_000);
            case "downcall-strings" -> sum = lengths(round, 3_000);
            case "upcall" -> QSORT.invokeExact(work, COUNT / 2L, JAVA_INT.byteSize(), comparator);
            case "segment-sum" -> { for (int i = 0; i < 1000; i++) sum += total(work, COUNT - (i & 1)); }
            case "segment-map" -> { for (int i = 0; i < 1000; i++) blend(work, input, i); }
            case "segment-structs" -> { for (int i = 0; i < 300; i++) move(work); }
            default -> throw new IllegalArgumentException(name);
        }
        return sum + work.getAtIndex(JAVA_LONG, round);
    }

    private static long distances(int from, int count) throws Throwable {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += (int) ABS.invokeExact(from - i);
        return sum;
    }

    /** As most bindings do, each call has an arena for its argument. */
    private static long lengths(int from, int count) throws Throwable {
        String[] words = {"a", "path/to/some/file.txt", "SELECT name FROM users WHERE id = ?"};
        long sum = 0;
        for (int i = 0; i < count; i++) {
            try (Arena call = Arena.ofConfined()) {
                sum += (long) STRLEN.invokeExact(call.allocateFrom(words[(from + i) % words.length]));
            }
        }
        return sum;
    }

    private static int compare(MemorySegment a, MemorySegment b) {
        return Integer.compare(a.get(JAVA_INT, 0), b.get(JAVA_INT, 0));
    }

    private static int total(MemorySegment ints, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += ints.getAtIndex(JAVA_INT, i);
        return sum;
    }

    private static void blend(MemorySegment into, MemorySegment from, int weight) {
        for (long at = 0; at < into.byteSize(); at += JAVA_INT.byteSize()) {
            into.set(JAVA_INT, at, into.get(JAVA_INT, at) + weight * from.get(JAVA_INT, at));
        }
    }

    private static void move(MemorySegment particles) {
        for (long i = 0, count = particles.byteSize() / PARTICLE.byteSize(); i < count; i++) {
            int x = (int) X.get(particles, 0L, i) + (int) SPEED.get(particles, 0L, i);
            X.set(particles, 0L, i, x);
            BOUNCES.set(particles, 0L, i, (long) BOUNCES.get(particles, 0L, i) + (x >>> 31));
        }
    }
}
