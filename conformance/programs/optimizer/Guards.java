// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// variant: -Xjit:preset=openj9,startupSamples=1000000
// variant: -Xjit:disableOSRCallSiteRemat,dontUseFastStackwalk
import static support.Check.*;
import static support.Forge.*;

import jdk.internal.org.objectweb.asm.Label;
import support.Forge;

/** Inlining guards meet receivers that their call sites were not made for (I9, I15, I18, I26, I28, I42). */
public class Guards {
    public interface Only { int m(); }
    public static class Single implements Only { public int m() { return 1; } }
    interface Shared { int m(); }
    static abstract class Partial implements Shared { int a() { return 7; } int b() { return 8; } }
    static class Whole extends Partial { public int m() { return 2; } }
    static class Unrelated implements Shared { public int m() { return 3; } }
    static int viaInterface(Shared shared) { return shared.m(); }

    public interface Wide { int a(); int b(); int m(); }
    public static class Base implements Wide { public int a() { return 4; } public int b() { return 5; } public int m() { return 6; } }
    static class Heir extends Base {}
    static class Rebel extends Base { public int m() { return 9; } }
    static int viaBase(Base base) { return base.m(); }

    static long shared;
    static int quotient(int i) { shared += 3; try { return 1000 / (HOT - 2 - i); } catch (ArithmeticException e) { return -1; } }
    /** The callee loses a bet with these under it: a local, one that is overwritten, a static that it changes, two copies. */
    static long pending(int i, long wide) {
        int kept = i * 3, copy;
        return wide ^ (kept + (i + (i = i + 1) * (shared + ((copy = i * i) - (copy + quotient(i - 1)))))) + kept * 7L + wide;
    }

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
        forge.type("WideLiar", OBJECT, "java/util/function/ToIntFunction").method(ACC_PUBLIC, "applyAsInt", "(Ljava/lang/Object;)I", m -> {
            m.visitVarInsn(ALOAD, 1); m.visitMethodInsn(INVOKEINTERFACE, "Guards$Wide", "m", "()I", true); ops(m, IRETURN);
        });
        @SuppressWarnings("unchecked")
        var wide = (java.util.function.ToIntFunction<Object>) forge.loadClass("WideLiar").getConstructor().newInstance();
        forge.type("Builder", OBJECT, "java/util/function/IntFunction").method(ACC_PUBLIC, "apply", "(I)Ljava/lang/Object;", m -> {
            var loop = new Label();
            m.visitTypeInsn(NEW, "java/util/concurrent/atomic/AtomicInteger"); ops(m, DUP); m.visitVarInsn(ASTORE, 2);
            m.visitLabel(loop); m.visitIincInsn(1, -1); ops(m, ICONST_1); m.visitIntInsn(NEWARRAY, T_INT); ops(m, POP);
            m.visitVarInsn(ILOAD, 1); m.visitJumpInsn(IFGT, loop);
            m.visitVarInsn(ALOAD, 2); ops(m, ICONST_5);
            m.visitMethodInsn(INVOKESPECIAL, "java/util/concurrent/atomic/AtomicInteger", "<init>", "(I)V", false); ops(m, ARETURN);
        });
        var builder = (java.util.function.IntFunction<?>) forge.loadClass("Builder").getConstructor().newInstance();
        hot("constructed after a loop, under another name", i -> ((Number) builder.apply(i & 3)).intValue());
        Base[] family = {new Base(), new Heir()};
        hot("one implementation in two classes", i -> wide.applyAsInt(family[i & 1]));
        for (Object receiver : new Object[] {new Object(), new int[0], new Single()}) show("a shorter table", () -> wide.applyAsInt(receiver));
        Base rebel = new Rebel();
        hot("one implementation has run", i -> viaBase(i < HOT - 5 ? family[i & 1] : rebel) + wide.applyAsInt(i < HOT - 3 ? family[0] : rebel));
        hot("pending pushes", i -> pending(i, i * 0x100000001L));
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
