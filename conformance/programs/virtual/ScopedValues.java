// jdk: 25

import static support.Check.*;

public class ScopedValues {
    static final ScopedValue<Integer> NUMBER = ScopedValue.newInstance();

    static long read(int times) {
        long digest = 0;
        for (int i = 0; i < times; i++) {
            digest = mix(digest, NUMBER.get());
            Thread.yield();
            digest = mix(digest, ScopedValue.where(NUMBER, i).call(() -> { Thread.yield(); return NUMBER.get(); }));
        }
        return digest;
    }

    /** Overflows the stack while bindings are being made and undone. Each frame that catches that must see its own. */
    static boolean rebind(int number) {
        try {
            return ScopedValue.where(NUMBER, number + 1).call(() -> rebind(number + 1)) && NUMBER.get() == number;
        } catch (StackOverflowError full) {
            return NUMBER.get() == number;
        }
    }

    static void overflow(String label) {
        ScopedValue.where(NUMBER, 0).run(() -> print(label, rebind(0), NUMBER.get()));
        print("unbound again", NUMBER.isBound());
    }

    public static void main(String[] args) throws Exception {
        long[] digests = new long[20];
        Thread[] threads = new Thread[digests.length];
        for (int i = 0; i < threads.length; i++) {
            int number = i;
            threads[i] = Thread.startVirtualThread(() -> ScopedValue.where(NUMBER, number).run(() -> digests[number] = read(500)));
        }
        for (Thread thread : threads) thread.join();
        print("each thread's own", java.util.Arrays.hashCode(digests));
        ScopedValue.where(NUMBER, -1).run(() -> print("on a platform thread", read(100)));
        Thread platform = Thread.ofPlatform().stackSize(256 << 10).start(() -> overflow("a platform thread overflows"));
        platform.join();
        Thread.startVirtualThread(() -> overflow("a virtual thread overflows")).join();
    }
}
