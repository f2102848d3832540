// jdk: 21
// flags: --enable-preview --enable-native-access=ALL-UNNAMED
// native: downcalls.c
import static java.lang.foreign.FunctionDescriptor.of;
import static java.lang.foreign.MemoryLayout.structLayout;
import static java.lang.foreign.ValueLayout.*;
import static support.Check.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.nio.file.Path;
import java.util.*;

/** Every way in which a C function takes and gives values, and what happens around a call. */
public class Downcalls {
    static { System.loadLibrary("downcalls"); }

    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.ofAuto();

    static MethodHandle link(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(SymbolLookup.loaderLookup().or(LINKER.defaultLookup()).find(name).get(), type, options);
    }

    static MemoryLayout[] repeat(int count, MemoryLayout... layouts) {
        return Collections.nCopies(count, layouts).stream().flatMap(Arrays::stream).toArray(MemoryLayout[]::new);
    }

    static final StructLayout ODD = structLayout(repeat(3, JAVA_BYTE)), PAIR = structLayout(JAVA_LONG, JAVA_LONG),
        BLEND = structLayout(JAVA_DOUBLE, JAVA_INT, JAVA_INT), QUAD = structLayout(repeat(4, JAVA_FLOAT)),
        WIDE = structLayout(repeat(8, JAVA_DOUBLE)),
        LARGE = structLayout(JAVA_LONG, JAVA_DOUBLE, JAVA_LONG, JAVA_LONG, JAVA_LONG);
    static final Linker.Option ERRNO = Linker.Option.captureCallState("errno");

    static final MethodHandle
        MIXED = link("mixed", of(JAVA_DOUBLE, JAVA_BYTE, JAVA_FLOAT, JAVA_SHORT, JAVA_DOUBLE, JAVA_CHAR, JAVA_LONG, JAVA_BOOLEAN, JAVA_INT)),
        INTEGERS = link("integers", of(JAVA_LONG, repeat(4, JAVA_INT, JAVA_LONG)).appendArgumentLayouts(JAVA_INT, JAVA_BYTE, JAVA_INT)),
        FLOATS = link("floats", of(JAVA_FLOAT, repeat(7, JAVA_FLOAT, JAVA_DOUBLE)).appendArgumentLayouts(JAVA_FLOAT, JAVA_INT, JAVA_DOUBLE)),
        LOW_INT = link("low_int", of(JAVA_INT, JAVA_LONG)),
        TURN_PAIR = link("turn_pair", of(PAIR, JAVA_INT, PAIR)),
        FAIL = link("fail", of(JAVA_DOUBLE, JAVA_INT), ERRNO),
        BLOCK = link("block", of(JAVA_DOUBLE, ADDRESS)),
        USE_JNI = link("use_jni", of(JAVA_INT, JAVA_INT));

    /** A structure whose members all differ. */
    static MemorySegment sample(StructLayout layout, int seed) {
        MemorySegment struct = ARENA.allocate(layout);
        long offset = 0;
        for (MemoryLayout member : layout.memberLayouts()) {
            switch (member) {
                case OfByte it -> struct.set(it, offset, (byte) --seed);
                case OfInt it -> struct.set(it, offset, --seed);
                case OfLong it -> struct.set(it, offset, --seed * 0x1_0000_0001L);
                case OfFloat it -> struct.set(it, offset, --seed / 4f);
                default -> struct.set(JAVA_DOUBLE, offset, --seed / 8.0);
            }
            offset += member.byteSize();
        }
        return struct;
    }

    static String hex(Object struct) { return HexFormat.of().formatHex(((MemorySegment) struct).toArray(JAVA_BYTE)); }

    static void numbers() {
        hot("mixed", i -> Double.doubleToLongBits(
            (double) MIXED.invokeExact((byte) i, i / 3f, (short) -i, i / 7.0, (char) -i, i * -3L, i % 3 == 0, -i)));
        hot("integers", i -> (long) INTEGERS.invokeExact(-i, 1L << i, i + 1, -2L, i + 3, 4L, -5, 6L + i, ~i, (byte) i, -7 * i));
        hot("floats", i -> Float.floatToIntBits(
            (float) FLOATS.invokeExact(1f, 2.0, 3f, 4.0, 5f, 6.0, 7f, 8.0, 9f, 10.0, 11f, 12.0, i + 13f, i + 14.0, i + 15f, -i, 0.5)));
        show("floats first", () -> link("floats_first", of(JAVA_DOUBLE, repeat(3, JAVA_DOUBLE)).appendArgumentLayouts(repeat(4, JAVA_INT)))
            .invoke(1.0, 2.0, 3.0, 4, -5, 6, -7));
        Map.of("low_byte", JAVA_BYTE, "low_char", JAVA_CHAR, "is_odd", JAVA_BOOLEAN).entrySet().stream().sorted(Map.Entry.comparingByKey())
            .forEach(it -> show(it.getKey(), () -> link(it.getKey(), of(it.getValue(), JAVA_LONG)).invoke(0x1234_5678_9abc_00e1L).hashCode()));
        byte[] table = {1, 2, 3, 4};
        hot("an int result has no upper half", i -> table[(int) LOW_INT.invokeExact(-1L << 32 | i & 3)]);
        for (int pairs : new int[] {0, 1, 12}) {
            List<Object> arguments = new ArrayList<>(List.of(pairs));
            for (int i = 0; i < pairs; i++) arguments.addAll(List.of(-i, i + 0.25));
            FunctionDescriptor type = of(JAVA_DOUBLE, JAVA_INT).appendArgumentLayouts(repeat(pairs, JAVA_INT, JAVA_DOUBLE));
            show("variadic", () -> link("variadic", type, Linker.Option.firstVariadicArg(1)).invokeWithArguments(arguments));
        }
    }

    static void structures() {
        new TreeMap<>(Map.of("odd", ODD, "pair", PAIR, "blend", BLEND, "quad", QUAD, "wide", WIDE, "large", LARGE)).forEach((name, layout) ->
            show(name, () -> hex(link("turn_" + name, of(layout, JAVA_INT, layout)).invoke(ARENA, 40, sample(layout, 2)))));
        StructLayout[] crowd = {PAIR, QUAD, PAIR, WIDE, QUAD, PAIR, PAIR};
        List<Object> arguments = new ArrayList<>();
        for (StructLayout layout : crowd) arguments.add(sample(layout, 10 * arguments.size()));
        show("crowded", () -> link("crowded", of(JAVA_DOUBLE, crowd)).invokeWithArguments(arguments));
        MemorySegment pair = sample(PAIR, 0);
        SegmentAllocator again = SegmentAllocator.prefixAllocator(pair);
        hot("a return buffer", i -> ((MemorySegment) TURN_PAIR.invokeExact(again, i, pair)).get(JAVA_LONG, 0));
    }

    static void state() {
        MemorySegment state = ARENA.allocate(Linker.Option.captureStateLayout());
        hot("errno", i -> (long) (2 * (double) FAIL.invokeExact(state, i)) * 31 + state.get(JAVA_INT, 0));
        show("errno beside a structure", () ->
            hex(link("fail_with_pair", of(PAIR, JAVA_INT), ERRNO).invoke(ARENA, state, 9)) + " " + state.get(JAVA_INT, 0));
        show("errno of libc", () -> link("close", of(JAVA_INT, JAVA_INT), ERRNO).invoke(state, -1) + " " + state.get(JAVA_INT, 0));
    }

    static void surroundings() throws Throwable {
        Arena shared = Arena.ofShared();
        MemorySegment flags = shared.allocate(8, 4);
        Thread caller = start(() -> {
            String held = "held " + flags.byteSize();
            print("blocked", (double) BLOCK.invokeExact(flags), held);
        });
        eventually(() -> flags.get(JAVA_INT, 0) == 1);
        churn(2000);
        System.gc();
        print("its stack", caller.getState(), Arrays.stream(caller.getStackTrace()).filter(frame -> frame.getClassName().equals("Downcalls")).count());
        message("its arena", shared::close);
        flags.set(JAVA_INT, 4, 10);
        caller.join();
        shared.close();
        attempt("a closed argument", () -> BLOCK.invoke(flags));
        attempt("a heap argument", () -> BLOCK.invoke(MemorySegment.ofArray(new int[2])));
        attempt("no function", () -> LINKER.downcallHandle(of(JAVA_INT)).invoke(MemorySegment.NULL));
        hot("JNI in a downcall", i -> (int) USE_JNI.invokeExact(i));

        Thread collector = start(() -> { for (int i = 0; i < 8; i++) churn(2000); });
        long wrong = 0;
        for (int i = 0; collector.isAlive(); i++) {
            int[] moving = {i};
            sink = moving;
            if ((int) LOW_INT.invokeExact((long) i) != moving[0]) wrong++;
        }
        print("beside collections", wrong);
    }

    static void libraries() throws Throwable {
        Arena arena = Arena.ofConfined();
        SymbolLookup byName = SymbolLookup.libraryLookup("libm.so.6", arena);
        SymbolLookup byPath = SymbolLookup.libraryLookup(Path.of(System.getProperty("java.library.path"), "libdowncalls.so"), arena);
        MethodHandle scale = LINKER.downcallHandle(byName.find("ldexp").get(), of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT));
        print("libraries", scale.invoke(1.5, 4), byPath.find("mixed").isPresent(), byPath.find("absent").isPresent());
        arena.close();
        attempt("an unloaded function", () -> scale.invoke(1.5, 4));
        attempt("no library", () -> SymbolLookup.libraryLookup("libabsent.so", ARENA));
    }

    public static void main(String[] arguments) throws Throwable {
        numbers();
        structures();
        state();
        surroundings();
        libraries();
    }
}
