import java.nio.file.*;

/** Fills 200 MiB, drops them, and waits for the process to shrink. */
public class Idle {
    static Object[] kept = new Object[200_000];

    static long residentMiB() throws Exception {
        String status = Files.readString(Path.of("/proc/self/status"));
        return Long.parseLong(status.split("VmRSS:")[1].split("kB")[0].trim()) >> 10;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < kept.length; i++) kept[i] = new byte[1024];
        long busy = residentMiB();
        kept = null;
        while (residentMiB() > busy - 190) Thread.sleep(500);
    }
}
