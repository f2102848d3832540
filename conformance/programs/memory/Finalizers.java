import static support.Check.*;

import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** An object is finalizable once Object's constructor has returned, and not before. */
@SuppressWarnings("deprecation")
public class Finalizers {
    static final Set<String> finalized = ConcurrentHashMap.newKeySet();
    static final AtomicInteger made = new AtomicInteger(), counted = new AtomicInteger();

    static class Base implements Cloneable {
        Base(int ignored) {}
    }

    static class Watched extends Base {
        Watched(int divisor) { super(1 / divisor); }
        @Override protected void finalize() { finalized.add(getClass().getSimpleName()); }
    }

    static class FailsEarly extends Watched { FailsEarly() { super(0); } }
    static class FailsLate extends Watched { FailsLate() { super(1); throw new IllegalStateException(); } }
    static class Reflected extends Watched { Reflected() { super(1); } }

    static class Counted extends Base {
        Counted() { super(0); made.incrementAndGet(); }
        Object copy() throws Exception { made.incrementAndGet(); return clone(); }
        @Override protected void finalize() { counted.incrementAndGet(); }
    }

    static void make() throws Throwable {
        try { new FailsEarly(); } catch (ArithmeticException expected) {}
        try { new FailsLate(); } catch (IllegalStateException expected) {}
        Reflected.class.getDeclaredConstructor().newInstance();
        hot("plain objects", i -> new Base(i) == null ? 0 : 1);
        hot("the same constructor, with finalizers", i -> i % 64 != 0 ? 0 : new Counted().copy() == null ? 0 : 1);
    }

    public static void main(String[] args) throws Throwable {
        make();
        print("each once", afterCollections(() -> counted.get() >= made.get() && finalized.size() >= 2));
        System.gc();
        System.runFinalization();
        print("finalized", new TreeSet<>(finalized), counted.get() - made.get());
    }
}
