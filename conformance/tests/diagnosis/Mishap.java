import java.io.File;
import java.util.ArrayList;
import java.util.List;
import sun.misc.Unsafe;

/** Comes to grief in the way that its argument names. */
public class Mishap {
    static Object sink;

    static native void readNull();

    static native void freeTwice();

    static native void recurse();
    static native void faultAndRecover();
    static native void forkAndExit();

    static void stumble(int[] absent) {
        try {
            absent[0]++;
        } catch (NullPointerException expected) {
            System.out.println("Java recovered");
        }
    }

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
            case "overflow" -> {
                System.loadLibrary("mishap");
                recurse();
            }
            case "shrink" -> {
                for (File pack : new File("cache").listFiles()) new java.io.FileOutputStream(pack).close();
                System.out.printf("%s%n", "went on");
            }
            case "home" -> System.out.println(System.getProperty("java.home"));
            case "handler" -> {
                System.loadLibrary("mishap");
                for (int time = 0; time < 2; time++) {
                    faultAndRecover();
                    System.out.println("C recovered");
                    stumble(null);
                }
            }
            case "terminated" -> {
                stumble(null);
                new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
                Thread.sleep(60_000);
            }
            case "fork" -> {
                System.loadLibrary("mishap");
                long pid = ProcessHandle.current().pid();
                File socket = new File("/tmp/.java_pid" + pid);
                File listing = new File("/tmp/hsperfdata_" + System.getProperty("user.name") + "/" + pid);
                for (int left = 6000; left > 0 && !(socket.exists() && listing.length() > 0); left--) Thread.sleep(10);
                forkAndExit();
                System.out.println(socket.exists() + " " + listing.exists());
            }
            case "arithmetic" -> {
                System.loadLibrary("mishap");
                double ten = arguments[0].length();
                System.out.println(1 / ten + " " + Double.MIN_VALUE * ten);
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
