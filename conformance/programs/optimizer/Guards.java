// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import support.Forge;

/** Inlining guards meet receivers that their call sites were not made for (I9, I18, I26, I28). */
public class Guards {
    public interface Only { int m(); }
    public static class Single implements Only { public int m() { return 1; } }
    interface Shared { int m(); }
    static abstract class Partial implements Shared { int a() { return 7; } int b() { return 8; } }
    static class Whole extends Partial { public int m() { return 2; } }
    static class Unrelated implements Shared { public int m() { return 3; } }
    static int viaInterface(Shared shared) { return shared.m(); }

    /** Also defined as a hidden class, whose field is then of the ordinary one. */
    public static final class Twin implements java.util.function.IntSupplier {
        Twin other;
        public int getAsInt() { return other.getClass().isHidden() ? 1 : 0; }
    }

    public static void main(String[] args) throws Exception {
        Forge forge = new Forge();
        forge.type("Liar", OBJECT, "java/util/function/ToIntFunction").method(ACC_PUBLIC, "applyAsInt", "(Ljava/lang/Object;)I", m -> {
            m.visitVarInsn(ALOAD, 1); m.visitMethodInsn(INVOKEINTERFACE, "Guards$Only", "m", "()I", true); ops(m, IRETURN);
        });
        @SuppressWarnings("unchecked")
        var liar = (java.util.function.ToIntFunction<Object>) forge.loadClass("Liar").getConstructor().newInstance();
        hot("one implementer", i -> liar.applyAsInt(new Single()));
        for (Object receiver : new Object[] {new Object(), new int[0], new Whole(), null}) show("not an implementer", () -> liar.applyAsInt(receiver));
        Partial partial = new Whole();
        hot("profile of another implementer", i -> viaInterface(i % 50 == 0 ? partial : new Unrelated()));
        hot("abstract class inherits the method", i -> partial.m() + viaInterface(partial));
        byte[] bytes = Guards.class.getResourceAsStream("Guards$Twin.class").readAllBytes();
        Class<?> hidden = java.lang.invoke.MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
        var twin = (java.util.function.IntSupplier) hidden.getConstructor().newInstance();
        hidden.getDeclaredField("other").set(twin, new Twin());
        hot("a descriptor with a hidden class's name", i -> twin.getAsInt());
    }
}
