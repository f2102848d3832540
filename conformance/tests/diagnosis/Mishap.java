import java.util.ArrayList;
import java.util.List;
import sun.misc.Unsafe;

/** Comes to grief in the way that its argument names. */
public class Mishap {
    static Object sink;

    static native void readNull();

    static native void freeTwice();

    static long peek(Unsafe unsafe, long address) {
        return unsafe.getLong(address);
    }

    static void descend(int depth) {
        if (depth == 0) throw new IllegalStateException();
        descend(depth - 1);
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "native", "abort" -> {
                System.loadLibrary("mishap");
                if (arguments[0].equals("native")) readNull();
                else freeTwice();
            }
            case "compiled" -> {
                var field = Unsafe.class.getDeclaredField("theUnsafe");
                field.setAccessible(true);
                Unsafe unsafe = (Unsafe) field.get(null);
                long sound = unsafe.allocateMemory(8);
                for (int left = 200_000; ; left--) peek(unsafe, left == 0 ? 1L << 16 : sound);
            }
            case "memory" -> {
                for (int time = 0; time < 2; time++) {
                    try {
                        for (List<long[]> hoard = new ArrayList<>(); ; ) hoard.add(new long[1000]);
                    } catch (OutOfMemoryError expected) {
                        System.out.println("survived");
                    }
                }
            }
            case "garbage" -> {
                for (int count = 0; count < 100_000; count++) sink = new byte[1008];
                System.gc();
            }
            case "depth" -> {
                try {
                    descend(2000);
                } catch (IllegalStateException deep) {
                    System.out.println(deep.getStackTrace().length + " " + Runtime.getRuntime().availableProcessors());
                    System.out.println(System.getProperty("key"));
                }
            }
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }
}
