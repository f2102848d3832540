import static support.Check.*;

import java.io.RandomAccessFile;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;

/** Touching the lost part of a mapped file is an InternalError, which may come a little late. */
public class Truncated {
    static void fails(String label, Action access) {
        attempt(label, () -> {
            for (int i = 0; i < 100_000; i++) {
                access.run();
                Thread.yield();
            }
        });
    }

    public static void main(String[] arguments) throws Exception {
        try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
            MappedByteBuffer buffer = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 1 << 20);
            hot("whole", i -> buffer.put(i, (byte) i).getLong(i));
            file.setLength(0);
            fails("load", () -> sink = buffer.getLong(9));
            fails("store", () -> buffer.put(9, (byte) 1));
            fails("copy", () -> buffer.get(0, new byte[100_000]));
            file.setLength(1 << 20);
            show("grown again", () -> buffer.putLong(9, 5).getLong(9));
        }
    }
}
