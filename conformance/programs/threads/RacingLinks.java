// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import java.lang.invoke.*;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Threads that link one `invokedynamic` at once all see one outcome, be it a target or a failure. */
public class RacingLinks implements Opcodes {
    static final int THREADS = 4;
    static final CyclicBarrier allInside = new CyclicBarrier(THREADS);
    static final AtomicInteger links = new AtomicInteger();

    /** Every racer gets an answer of its own, and the first `failures` fail. */
    public static CallSite bootstrap(MethodHandles.Lookup lookup, String name, MethodType type, int failures) throws Exception {
        int number = links.getAndIncrement();
        allInside.await(20, TimeUnit.SECONDS);
        if (number < failures) throw new IllegalStateException();
        return new ConstantCallSite(MethodHandles.constant(Object.class, number));
    }

    static String race(int failures) throws Exception {
        Handle bootstrap = new Handle(H_INVOKESTATIC, "RacingLinks", "bootstrap",
            MethodType.methodType(CallSite.class, MethodHandles.Lookup.class, String.class, MethodType.class, int.class).toMethodDescriptorString(), false);
        Value site = new Forge().function("()Ljava/lang/Object;", m -> {
            m.visitInvokeDynamicInsn("site", "()Ljava/lang/Object;", bootstrap, failures);
            ops(m, ARETURN);
        });
        Set<Object> outcomes = ConcurrentHashMap.newKeySet();
        Action call = () -> { try { outcomes.add(site.get()); } catch (BootstrapMethodError error) { outcomes.add(error.getClass()); } };
        links.set(0);
        inParallel(THREADS, call);
        inParallel(1, call);
        return outcomes.size() + " outcomes of " + links + " links";
    }

    public static void main(String[] args) throws Exception {
        for (int failures : new int[] {0, 2, THREADS}) {
            // A success and a failure must end within a microsecond of each other, which is rare.
            Set<String> results = new TreeSet<>();
            for (int round = 0; round < (failures == 2 ? 1000 : 2); round++) results.add(race(failures));
            print(failures + " fail", results);
        }
    }
}
