import static support.Check.*;

import java.lang.management.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** What the platform's beans must say on any VM. */
public class Management {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    public static void main(String[] arguments) throws Exception {
        runtime();
        memory();
        threads();
        handOver();
        deadlock();
        for (int round = 0; round < 300; round++) sink = lockTwice(new StringBuilder(), round == 299);
        print("locking frames", sink);
        show("server", () -> ManagementFactory.getPlatformMBeanServer()
                .getAttribute(new javax.management.ObjectName("java.lang:type=Threading"), "ThreadCpuTimeEnabled"));
    }

    static void runtime() {
        RuntimeMXBean bean = ManagementFactory.getRuntimeMXBean();
        print("pid", bean.getPid() == ProcessHandle.current().pid(), bean.getName().startsWith(bean.getPid() + "@"));
        print("times", bean.getUptime() > 0, bean.getStartTime() <= System.currentTimeMillis());
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long before = classes.getTotalLoadedClassCount();
        new Object() {};
        print("classes", classes.getTotalLoadedClassCount() > before, classes.isVerbose());
        print("processors", ManagementFactory.getOperatingSystemMXBean().getAvailableProcessors()
                == Runtime.getRuntime().availableProcessors());
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
                .mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    static void memory() {
        long before = collections();
        System.gc();
        print("collections", collections() > before);
        sink = new byte[8 << 20];
        MemoryMXBean bean = ManagementFactory.getMemoryMXBean();
        print("usage", bean.getHeapMemoryUsage().getUsed() >= 8 << 20, bean.getNonHeapMemoryUsage().getUsed() > 0);
        print("pools", ManagementFactory.getMemoryPoolMXBeans().stream()
                .allMatch(pool -> pool.getMemoryManagerNames().length > 0 && pool.getPeakUsage() != null));
    }

    /** Looks at a thread just as the monitor that it was blocked on is given up. */
    static void handOver() throws Exception {
        Object monitor = new Object();
        Set<String> contradictions = new TreeSet<>();
        for (int round = 0; round < 30; round++) {
            Thread next;
            synchronized (monitor) {
                next = start(() -> { synchronized (monitor) { sink = null; } });
                while (next.getState() != Thread.State.BLOCKED) Thread.yield();
            }
            ThreadInfo info = THREADS.getThreadInfo(next.getId());
            boolean isBlocked = info != null && info.getThreadState() == Thread.State.BLOCKED;
            if (isBlocked && info.getLockOwnerId() == -1) contradictions.add("blocked by nobody");
            if (info != null && !isBlocked && info.getLockName() != null) contradictions.add("running, but awaits a lock");
            next.join();
        }
        print("hand-over", contradictions);
    }

    static void threads() throws Exception {
        long started = THREADS.getTotalStartedThreadCount();
        Object monitor = new Object();
        Thread blocked;
        synchronized (monitor) {
            blocked = start(() -> { synchronized (monitor) { sink = null; } });
            eventually(() -> blocked.getState() == Thread.State.BLOCKED);
            ThreadInfo info = THREADS.getThreadInfo(blocked.getId(), 1);
            print("blocked", info.getThreadState(), info.getLockOwnerName(), info.getBlockedCount() > 0,
                    info.getLockInfo().getIdentityHashCode() == monitor.hashCode(), info.getStackTrace().length);
            info = THREADS.getThreadInfo(new long[] {Thread.currentThread().getId()}, true, true)[0];
            print("holder", Arrays.stream(info.getLockedMonitors()).map(MonitorInfo::getClassName).toList());
        }
        blocked.join();
        print("ended", THREADS.getThreadInfo(blocked.getId()), THREADS.getThreadCpuTime(blocked.getId()));
        print("counts", THREADS.getTotalStartedThreadCount() > started,
                THREADS.getPeakThreadCount() >= THREADS.getThreadCount());
        long time = THREADS.getCurrentThreadCpuTime();
        print("time", time > 0, eventually(() -> THREADS.getCurrentThreadCpuTime() > time));
    }

    static synchronized Object lockTwice(Object outer, boolean asks) {
        sink = outer;
        synchronized (outer) {
            return lockOnce(sink = new int[0], asks);
        }
    }

    static Object lockOnce(Object inner, boolean asks) {
        synchronized (inner) {
            if (asks) System.gc();
            ThreadInfo info = THREADS.getThreadInfo(new long[] {Thread.currentThread().getId()}, true, false)[0];
            return Arrays.stream(info.getLockedMonitors())
                    .map(held -> held.getClassName() + " in " + held.getLockedStackFrame().getMethodName()).toList();
        }
    }

    static void deadlock() throws Exception {
        print("no deadlock", THREADS.findDeadlockedThreads() == null);
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch ready = new CountDownLatch(2);
        Thread first = start(() -> {
            synchronized (monitor) {
                ready.countDown();
                ready.await();
                try { lock.lockInterruptibly(); } catch (InterruptedException freed) { sink = freed; }
            }
        });
        Thread second = start(() -> {
            lock.lock();
            ready.countDown();
            ready.await();
            synchronized (monitor) { lock.unlock(); }
        });
        print("deadlock", eventually(() -> THREADS.findDeadlockedThreads() != null),
                THREADS.findDeadlockedThreads().length, THREADS.findMonitorDeadlockedThreads() == null);
        print("synchronizers", THREADS.getThreadInfo(new long[] {second.getId()}, false, true)[0]
                .getLockedSynchronizers().length);
        first.interrupt();
        first.join();
        second.join();
    }
}
