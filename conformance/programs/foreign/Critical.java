// jdk: 25
// flags: --enable-preview --enable-native-access=ALL-UNNAMED
// native: critical.c
import static java.lang.foreign.ValueLayout.*;
import static support.Check.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.util.stream.*;

/** A critical function can be passed arrays, which the collector moves between calls. */
public class Critical {
    static { System.loadLibrary("critical"); }

    static final Linker.Option HEAP = Linker.Option.critical(true);
    static final FunctionDescriptor SUM_TYPE = FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_INT);
    static final MethodHandle SUM = link("sum", SUM_TYPE, HEAP), NATIVE_SUM = link("sum", SUM_TYPE, Linker.Option.critical(false)),
        FAIL = link("fail", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT), HEAP, Linker.Option.captureCallState("errno"));

    static MethodHandle link(String name, FunctionDescriptor type, Linker.Option... options) {
        return Linker.nativeLinker().downcallHandle(SymbolLookup.loaderLookup().findOrThrow(name), type, options);
    }

    public static void main(String[] arguments) throws Throwable {
        MemorySegment outside = Arena.global().allocateFrom(JAVA_INT, 1, 2, 3);
        Thread collector = start(() -> churn(8000));
        hot("a slice of a new array", i -> (long) SUM.invokeExact(MemorySegment.ofArray(new int[] {7, i, -3, i * i}).asSlice(4), 3));
        hot("memory outside the heap", i -> (long) SUM.invokeExact(outside, i & 3) + (long) NATIVE_SUM.invokeExact(outside, 2));
        hot("errno into an array", i -> {
            int[] both = new int[2];
            MemorySegment segment = MemorySegment.ofArray(both);
            return (int) FAIL.invokeExact(segment.asSlice(4), segment, i) + 31L * both[0] + both[1];
        });
        collector.join();
        byte[] bytes = new byte[9];
        link("spread", FunctionDescriptor.ofVoid(Stream.generate(() -> ADDRESS).limit(9).toArray(MemoryLayout[]::new)), HEAP)
            .invokeWithArguments(IntStream.range(0, 9).mapToObj(i -> MemorySegment.ofArray(bytes).asSlice(8 - i)).toList());
        print("many arrays", bytes);
        attempt("without leave", () -> NATIVE_SUM.invoke(MemorySegment.ofArray(bytes), 0));
    }
}
