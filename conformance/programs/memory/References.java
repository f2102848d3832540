// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED -Xms8m -Xmx48m
import static support.Check.*;

import java.lang.ref.*;
import java.util.*;

public class References {
    static volatile Object revived;
    static volatile boolean cleaned;
    static class Phoenix { int[] payload = {7}; @SuppressWarnings("deprecation") protected void finalize() { revived = this; } }

    static Reference<ClassLoader> usedLoader() throws Throwable {
        var forge = new support.Forge();
        Value function = forge.function("()I", m -> support.Forge.ops(m, support.Forge.ICONST_1, support.Forge.IRETURN));
        hot("code of a doomed class", i -> (int) function.get());
        return new WeakReference<>(forge);
    }

    public static void main(String[] args) throws Throwable {
        var queue = new ReferenceQueue<Object>();
        Object strong = new Object();
        int hash = strong.hashCode();
        Reference<Object> kept = new WeakReference<>(strong), weak = new WeakReference<>(new Object(), queue), soft = new SoftReference<>(new byte[1 << 20]);
        print("weak", afterCollections(() -> weak.refersTo(null)), queue.remove() == weak, kept.get() == strong, soft.get() != null);
        var phantom = new PhantomReference<>(new Phoenix(), queue);
        print("finalized before phantom", afterCollections(() -> revived != null), ((Phoenix) revived).payload, phantom.refersTo(null), phantom.get());
        revived = null;
        print("phantom, finalized once", afterCollections(() -> phantom.refersTo(null)), queue.remove() == phantom, revived);
        Cleaner.create().register(new Object(), () -> cleaned = true);
        print("cleaner", afterCollections(() -> cleaned));
        var loader = usedLoader();
        print("class unloading", afterCollections(() -> loader.refersTo(null)));
        for (int round = 0; round < 2; round++) attempt("heap exhausted", () -> { var hoard = new ArrayList<>(); while (true) hoard.add(new long[20_000]); });
        print("soft is cleared first", soft.get());
        attempt("larger than the heap", () -> sink = new byte[100 << 20]); attempt("largest array", () -> sink = new long[Integer.MAX_VALUE]);
        Object[] chain = null;
        for (int i = 0; i < 100_000; i++) chain = new Object[] {chain};
        synchronized (strong) { churn(20_000); System.gc(); }
        int length = 0;
        for (; chain != null; chain = (Object[]) chain[0]) length++;
        print("survivors", length, strong.hashCode() == hash, Runtime.getRuntime().maxMemory() <= 48 << 20);
    }
}
