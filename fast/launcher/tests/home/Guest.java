import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

public class Guest {
    static native int twice(int value);

    /** The VM, its home, and the file of any libjvm.so in the process. */
    public static String describe() throws Exception {
        List<String> libraries = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.endsWith("/libjvm.so")).map(line -> line.substring(line.indexOf('/'))).distinct().toList();
        return System.getProperty("java.vm.vendor") + " in " + System.getProperty("java.home") + " " + libraries;
    }

    /** Needs the compilers, faults, the stack's limit and the collector. */
    static int work(int rounds) {
        int caught = 0;
        List<int[]> kept = new ArrayList<>();
        for (int i = 0; i < rounds; i++) {
            kept.add(i % 1000 == 999 ? null : new int[100]);
            try {
                kept.get(kept.size() - 1)[0] = i;
            } catch (NullPointerException e) {
                caught++;
                kept.clear();
            }
        }
        try {
            return descend();
        } catch (StackOverflowError e) {
            return twice(caught);
        }
    }

    static int descend() {
        return descend() + 1;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(describe());
        if (arguments.length > 0) {
            String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
            System.exit(new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), "Guest").inheritIO().start().waitFor());
        }
    }
}
