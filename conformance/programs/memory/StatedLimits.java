// flags: -XX:ActiveProcessorCount=3 -XX:MaxRAM=1g -XX:MaxRAMPercentage=12.5 -XX:MaxDirectMemorySize=1m
import static support.Check.*;

/** The options by which a container's limits are stated or overridden. */
public class StatedLimits {
    public static void main(String[] args) {
        print("processors", Runtime.getRuntime().availableProcessors(), java.util.concurrent.ForkJoinPool.getCommonPoolParallelism());
        print("heap, in steps of 32 MiB", Math.round(Runtime.getRuntime().maxMemory() / (double) (32 << 20)));
        attempt("within the heap", () -> sink = new byte[32 << 20]);
        attempt("beyond the heap", () -> sink = new byte[160 << 20]);
        attempt("beyond direct memory", () -> java.nio.ByteBuffer.allocateDirect(2 << 20));
    }
}
