import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.GcInfo;
import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.File;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

/** What the management beans must say on any VM. */
public class Beans {
    static Object sink;

    static void show(String label, Callable<Object> value) {
        try {
            System.out.println(label + ": " + value.call());
        } catch (Exception failure) {
            System.out.println(label + ": " + failure.getClass().getName());
        }
    }

    public static void main(String[] arguments) throws Exception {
        flags();
        commands();
        collections();
        threads();
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        for (ObjectName name : server.queryNames(null, null)) {
            for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
                try {
                    server.getAttribute(name, attribute.getName());
                } catch (RuntimeMBeanException refused) {
                    // Not every pool has thresholds, and the boot class path is no more.
                    if (!attribute.getName().matches(".*Threshold.*|BootClassPath")) throw refused;
                }
            }
        }
        show("compiled", () -> ManagementFactory.getCompilationMXBean().getTotalCompilationTime() > 0);
    }

    static void flags() {
        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String name : List.of("MaxHeapSize", "UseCompressedOops", "ObjectAlignmentInBytes", "HeapDumpPath", "Absent")) {
            show(name, () -> bean.getVMOption(name).getValue() + " " + bean.getVMOption(name).isWriteable());
        }
        show("given", () -> bean.getVMOption("DisableExplicitGC"));
        bean.setVMOption("HeapDumpOnOutOfMemoryError", "true");
        show("changed", () -> bean.getVMOption("HeapDumpOnOutOfMemoryError"));
        show("listed", () -> bean.getDiagnosticOptions().stream().anyMatch(flag -> flag.getName().equals("HeapDumpPath")));
        show("fixed", () -> { bean.setVMOption("MaxHeapSize", "1"); return "changed"; });
        bean.setVMOption("ShowCodeDetailsInExceptionMessages", "false");
        try {
            sink.hashCode();
        } catch (NullPointerException plain) {
            show("message", plain::getMessage);
        }
        for (int time = 0; time < 2; time++) {
            show("dump", () -> { bean.dumpHeap("beans.hprof", true); return new File("beans.hprof").length() > 100_000; });
        }
    }

    static void commands() throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        ObjectName name = new ObjectName("com.sun.management:type=DiagnosticCommand");
        String[] signature = {String[].class.getName()};
        for (String option : List.of("-l", "-absent")) {
            Object[] words = {new String[] {option}};
            show("threadPrint", () -> server.invoke(name, "threadPrint", words, signature).toString().contains("\tat Beans.main("));
        }
        show("vmCommandLine", () -> server.invoke(name, "vmCommandLine", null, null).toString().contains("java_command: Beans"));
        show("gcHeapDump", () -> server.invoke(name, "gcHeapDump", new Object[] {new String[] {"x"}}, signature));
    }

    static void collections() throws Exception {
        BlockingQueue<Notification> collections = new LinkedBlockingQueue<>(), alarms = new LinkedBlockingQueue<>();
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) bean).addNotificationListener((note, unused) -> collections.add(note), null, null);
        }
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean())
                .addNotificationListener((note, unused) -> alarms.add(note), null, null);
        MemoryPoolMXBean pool = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(each -> each.getType() == MemoryType.HEAP && each.isUsageThresholdSupported()).findAny().get();
        pool.setUsageThreshold(24 << 20);
        pool.setCollectionUsageThreshold(24 << 20);
        sink = new byte[24 << 20];
        System.gc();
        GarbageCollectionNotificationInfo note;
        do {
            note = GarbageCollectionNotificationInfo.from((CompositeData) collections.take().getUserData());
        } while (!note.getGcCause().equals("System.gc()"));
        GcInfo info = note.getGcInfo();
        System.out.println(note.getGcAction() + " " + (info.getMemoryUsageAfterGc().get(pool.getName()).getUsed() >= 24 << 20));
        Set<String> kinds = new TreeSet<>();
        while (kinds.size() < 2) kinds.add(alarms.take().getType());
        show("alarms", () -> kinds + " " + (pool.getCollectionUsage().getUsed() >= 24 << 20));
        sink = null;
        System.gc();
        show("peak", () -> pool.getPeakUsage().getUsed() >= 24 << 20 && pool.getUsage().getUsed() < 24 << 20);
        for (var bean : ManagementFactory.getPlatformMXBeans(com.sun.management.GarbageCollectorMXBean.class)) {
            if (bean.getName().equals(note.getGcName())) show("last", () -> bean.getLastGcInfo().getId() == bean.getCollectionCount());
        }
    }

    static void threads() throws Exception {
        var bean = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long id = Thread.currentThread().getId(), before = bean.getCurrentThreadAllocatedBytes();
        for (int count = 0; count < 100_000; count++) sink = new byte[1008];
        sink = new byte[(1 << 20) * 10];
        long allocated = bean.getCurrentThreadAllocatedBytes() - before;
        show("allocated", () -> allocated / 100_000);
        FutureTask<Long> seen = new FutureTask<>(() -> bean.getThreadAllocatedBytes(id));
        new Thread(seen).start();
        show("seen by another", () -> seen.get() >= before + allocated);
        show("untimed", () -> bean.getThreadInfo(id).getWaitedTime());
        bean.setThreadContentionMonitoringEnabled(true);
        Thread.sleep(30);
        show("timed", () -> bean.getThreadInfo(id).getWaitedTime() >= 25);
    }
}
