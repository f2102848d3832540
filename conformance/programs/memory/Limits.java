import static support.Check.*;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/** The processors and the default heap follow the machine's limits, or the container's inside one. */
public class Limits {
    public static void main(String[] args) {
        long memory = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
        double share = Runtime.getRuntime().maxMemory() / Math.min(memory / 4.0, 30L << 30);
        print("processors", Runtime.getRuntime().availableProcessors());
        print("a quarter of memory", share > 0.85 && share < 1.05);
    }
}
