// jdk: 25

import static support.Check.*;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** What jcmd shows of virtual threads: parked, blocked, waiting and mounted. */
public class VirtualDumps {
    static class Gate {}

    static volatile boolean isSpinning, stop;

    static Thread begin(String name, Thread.State state, Action action) {
        Thread thread = Thread.ofVirtual().name("dumped " + name).start(() -> {
            try {
                action.run();
            } catch (Throwable thrown) {
                print("a thread died", thrown);
            }
        });
        eventually(() -> thread.getState() == state);
        return thread;
    }

    /** Runs these commands on this process. */
    static String jcmd(String... commands) throws Exception {
        Path program = Path.of(System.getProperty("java.home"), "bin", "jcmd"), script = Files.write(Path.of("commands"), List.of(commands));
        Process process = new ProcessBuilder(program.toString(), "-J-Xint", "" + ProcessHandle.current().pid(), "-f", script.toString()).start();
        String text = new String(process.getInputStream().readAllBytes());
        print("jcmd", process.waitFor());
        return text;
    }

    static void showThreads(String dump, String mark) {
        Arrays.stream(dump.split("\n\n"))
            .filter(thread -> thread.contains(mark))
            .map(thread -> thread.replaceAll("#\\d+|@[0-9a-f]+>| \\d{4}-\\S+Z|0x\\p{XDigit}+", ""))
            // HotSpot names what a thread waits on only while that is mounted.
            .map(thread -> thread.replaceAll("\n +- waiting on .*", ""))
            .sorted()
            .forEach(System.out::println);
    }

    public static void main(String[] args) throws Exception {
        Gate held = new Gate(), awaited = new Gate(), mounted = new Gate();
        CountDownLatch latch = new CountDownLatch(1);
        Thread holder = begin("holder", Thread.State.WAITING, () -> { synchronized (held) { latch.await(); } });
        Thread blocked = begin("blocked", Thread.State.BLOCKED, () -> { synchronized (held) { sink = held; } });
        Thread waiter = begin("waiter", Thread.State.WAITING, () -> { synchronized (awaited) { awaited.wait(); } });
        Thread spinner = begin("spinner", Thread.State.RUNNABLE, () -> { synchronized (mounted) { for (isSpinning = true; !stop;) {} } });
        eventually(() -> isSpinning);

        String printed = jcmd("Thread.dump_to_file threads.txt", "Thread.dump_to_file -format=json threads.json", "Thread.print", "Thread.vthread_scheduler");
        showThreads(Files.readString(Path.of("threads.txt")), "\"dumped ");
        print("in JSON", Files.readString(Path.of("threads.json")).split("\"name\": \"dumped ").length - 1);
        String carrier = printed.substring(printed.indexOf("   Carrying virtual thread"));
        showThreads(carrier.replaceAll("\tat (?!VirtualDumps.lambda|jdk.internal.vm.Continuation.run).*\n", ""), "Mounted virtual thread");
        print("the scheduler", printed.contains("ForkJoinPool@"));

        stop = true;
        latch.countDown();
        synchronized (awaited) { awaited.notify(); }
        for (Thread thread : List.of(holder, blocked, waiter, spinner)) thread.join();
    }
}
