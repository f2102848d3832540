// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Valid code that javac never emits. */
public class Unusual implements Opcodes {
    static void repeat(String label, Value value) {
        show(label, () -> { for (int i = 0; i < 300; i++) value.get(); return value.get(); });
    }

    public static Object bootstrap(java.lang.invoke.MethodHandles.Lookup lookup, String name, Class<?> type, Object... arguments) {
        print("bootstrap", name, type, arguments);
        if (name.equals("fails")) throw new IllegalStateException();
        return name.equals("nothing") ? null : type == long.class ? (Object) (1L << 40) : name;
    }

    public static void main(String[] args) {
        Forge forge = new Forge();
        int[][] shuffles = {{POP, 3}, {POP2, 2}, {DUP, 5}, {DUP_X1, 5}, {DUP_X2, 5}, {DUP2, 6}, {DUP2_X1, 6}, {DUP2_X2, 6}, {SWAP, 4}};
        for (int[] shuffle : shuffles) repeat("opcode " + shuffle[0], forge.function("()I", m -> {
            ops(m, ICONST_1, ICONST_2, ICONST_3, ICONST_4, NOP, shuffle[0]);
            for (int i = 1; i < shuffle[1]; i++) { m.visitIntInsn(BIPUSH, 10); ops(m, IMUL, IADD); }
            ops(m, IRETURN);
        }));
        repeat("wide values shuffled", forge.function("()D", m -> ops(m, DCONST_1, ICONST_3, DUP_X2, I2L, DUP2_X2, L2D, DADD, DUP2_X2, POP2, L2D, DDIV, DRETURN)));
        repeat("references swapped", forge.function("()Ljava/lang/Object;", m -> { m.visitLdcInsn("kept"); ops(m, FCONST_2, SWAP, DUP_X1, POP2, ARETURN); }));
        repeat("wide", forge.function("(I)J", m -> {
            m.visitVarInsn(ILOAD, 0); m.visitVarInsn(ISTORE, 300); m.visitIincInsn(300, -30000);
            ops(m, LCONST_1); m.visitVarInsn(LSTORE, 2000); m.visitVarInsn(LLOAD, 2000); m.visitVarInsn(ILOAD, 300); ops(m, I2L, LADD, LRETURN);
        }, 5));
        for (String type : new String[] {"Z", "B", "C", "S"}) {
            forge.type("Narrow" + type, OBJECT).field(STATIC, "f", type).method(STATIC, "get", "()" + type, m -> { m.visitLdcInsn(0x1fffe); ops(m, IRETURN); });
            repeat("narrowed result " + type, forge.function("()I", m -> { m.visitMethodInsn(INVOKESTATIC, "Narrow" + type, "get", "()" + type, false); ops(m, IRETURN); }));
            repeat("narrowed field " + type, forge.function("()I", m -> {
                m.visitLdcInsn(0x1fffe); m.visitFieldInsn(PUTSTATIC, "Narrow" + type, "f", type); m.visitFieldInsn(GETSTATIC, "Narrow" + type, "f", type); ops(m, IRETURN);
            }));
        }
        repeat("narrowed boolean element", forge.function("()I", m -> { ops(m, ICONST_1); m.visitIntInsn(NEWARRAY, T_BOOLEAN); ops(m, DUP, ICONST_0, ICONST_2, BASTORE, ICONST_0, BALOAD, IRETURN); }));
        for (int count : new int[] {300, 301}) repeat("irreducible loop with a live stack " + count, forge.function("(I)I", m -> {
            Label first = new Label(), second = new Label();
            ops(m, ICONST_1); m.visitVarInsn(ILOAD, 0); ops(m, ICONST_1, IAND); m.visitJumpInsn(IFEQ, second);
            m.visitLabel(first); ops(m, ICONST_3, IMUL);
            m.visitLabel(second); ops(m, ICONST_5, IADD); m.visitIincInsn(0, -1); m.visitVarInsn(ILOAD, 0); m.visitJumpInsn(IFGT, first);
            ops(m, IRETURN);
        }, count));
        repeat("a 60 KB loop", forge.function("(I)I", m -> {
            Label top = new Label();
            ops(m, ICONST_1); m.visitLabel(top);
            for (int i = 0; i < 7500; i++) { m.visitIntInsn(SIPUSH, i); ops(m, IADD, DUP, ICONST_3, IUSHR, IXOR); }
            m.visitIincInsn(0, -1); m.visitVarInsn(ILOAD, 0); m.visitJumpInsn(IFGT, top); ops(m, IRETURN);
        }, 2));
        String locking = "(Ljava/lang/Object;Ljava/lang/Object;)V";
        show("exit without enter", forge.function(locking, m -> { m.visitVarInsn(ALOAD, 0); ops(m, MONITOREXIT, RETURN); }, "a", "b"));
        show("return while locked", forge.function(locking, m -> { m.visitVarInsn(ALOAD, 0); ops(m, MONITORENTER, RETURN); }, new Object(), "b"));
        repeat("locks released out of order", forge.function(locking, m -> {
            for (int i = 0; i < 4; i++) { m.visitVarInsn(ALOAD, i % 2); ops(m, i < 2 ? MONITORENTER : MONITOREXIT); }
            ops(m, RETURN);
        }, new Object(), new Object()));
        for (int version : new int[] {V1_1, V1_5, V1_6}) repeat("nested subroutines in version " + (version & 0xffff), new Forge().withoutFrames(version).function("(I)I", m -> {
            Label outer = new Label(), inner = new Label();
            m.visitJumpInsn(JSR, outer); m.visitJumpInsn(JSR, inner); m.visitJumpInsn(JSR, outer); m.visitVarInsn(ILOAD, 0); ops(m, IRETURN);
            m.visitLabel(outer); m.visitVarInsn(ASTORE, 1); m.visitIincInsn(0, 100); m.visitJumpInsn(JSR, inner); m.visitVarInsn(RET, 1);
            m.visitLabel(inner); m.visitVarInsn(ASTORE, 300); m.visitIincInsn(0, 1); m.visitVarInsn(RET, 300);
        }, 0));
        Handle bootstrap = new Handle(H_INVOKESTATIC, "Unusual", "bootstrap", "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Class;[Ljava/lang/Object;)Ljava/lang/Object;", false);
        ConstantDynamic wide = new ConstantDynamic("wide", "J", bootstrap);
        repeat("dynamic long", forge.function("()J", m -> { m.visitLdcInsn(wide); ops(m, LRETURN); }));
        for (String name : new String[] {"text", "nothing", "fails"}) {
            Value constant = forge.function("()Ljava/lang/Object;", m -> {
                m.visitLdcInsn(new ConstantDynamic(name, "Ljava/lang/String;", bootstrap, 1, 2f, 3.0, wide, Type.getType("[I"), Type.getMethodType("(I)V"), bootstrap));
                ops(m, ARETURN);
            });
            show("dynamic constant " + name, constant);
            show("again", () -> { try { return constant.get(); } catch (BootstrapMethodError e) { return e.getClass(); } });
        }
    }
}
