// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import java.util.function.Consumer;
import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Structured locking: monitor instructions that do not come in pairs. */
public class Locking implements Opcodes {
    static final String TWO = "(Ljava/lang/Object;Ljava/lang/Object;)V";
    static final Forge forge = new Forge();
    static int classes;

    public static void collect() { churn(40); }

    /** `+a` locks the first argument, `-b` unlocks the second, `c` is the class; `gc` allocates and `throw` throws. */
    static Consumer<MethodVisitor> steps(String owner, String script) {
        return m -> {
            for (String step : script.split(" ")) {
                if (step.equals("gc")) m.visitMethodInsn(INVOKESTATIC, "Locking", "collect", "()V", false);
                else if (step.equals("throw")) { create(m, "java/lang/IllegalStateException"); ops(m, ATHROW); return; }
                else {
                    if (step.endsWith("c")) m.visitLdcInsn(Type.getObjectType(owner));
                    else m.visitVarInsn(ALOAD, step.charAt(1) - 'a');
                    ops(m, step.startsWith("+") ? MONITORENTER : MONITOREXIT);
                }
            }
            ops(m, RETURN);
        };
    }

    /** Runs the script from a caller of its own, which is hot enough to want it inlined. */
    static void run(String script, boolean isSynchronized, boolean callerHolds) throws Exception {
        String name = "Locker" + classes++;
        forge.type(name, OBJECT).method(STATIC | (isSynchronized ? ACC_SYNCHRONIZED : 0), "inner", TWO, steps(name, script))
            .method(STATIC, "run", TWO, m -> {
                m.visitVarInsn(ALOAD, 0); m.visitVarInsn(ALOAD, 1);
                m.visitMethodInsn(INVOKESTATIC, name, "inner", TWO, false);
                ops(m, RETURN);
            });
        Class<?> type = forge.loadClass(name);
        var outcomes = new java.util.TreeSet<String>();
        for (int i = 0; i < 250; i++) {
            Object a = new Object(), b = new Object[2];
            String outcome = "returned";
            synchronized (callerHolds ? a : new Object()) {
                try { call(type, a, b); } catch (Throwable thrown) { outcome = thrown.getClass().getName(); }
                outcomes.add(outcome + " " + Thread.holdsLock(a) + " " + Thread.holdsLock(b) + " " + Thread.holdsLock(type));
            }
        }
        print(script + (isSynchronized ? ", synchronized" : "") + (callerHolds ? ", held by the caller" : ""), outcomes);
    }

    public static void main(String[] args) throws Exception {
        String[] scripts = {
            "+a -a", "+a gc -a", "+a +b gc -a -b", "+a +a -a gc -a", "+a", "+a +b gc", "+a +a -a", "-a", "+a -b", "+a -a -a",
            "+a +b gc throw", "+b -b gc throw", "-c", "-c gc throw", "+c -c gc", "+a -c gc -a",
        };
        for (String script : scripts) for (int way = 0; way < 3; way++) run(script, way == 1, way == 2);

        show("a failed return is caught in its own frame", forge.function("(Ljava/lang/Object;)I", m -> {
            Label start = new Label(), handler = new Label();
            m.visitTryCatchBlock(start, handler, handler, "java/lang/IllegalMonitorStateException");
            m.visitVarInsn(ALOAD, 0); ops(m, MONITORENTER);
            m.visitLabel(start); ops(m, ICONST_1, IRETURN);
            m.visitLabel(handler); m.visitVarInsn(ALOAD, 0); ops(m, MONITOREXIT, ICONST_2, IRETURN);
        }, new Object()));
        show("locked in a loop", forge.function("(Ljava/lang/Object;I)V", m -> {
            for (int opcode : new int[] {MONITORENTER, MONITOREXIT}) {
                Label again = new Label();
                m.visitVarInsn(ILOAD, 1); m.visitVarInsn(ISTORE, 2);
                m.visitLabel(again); m.visitVarInsn(ALOAD, 0); ops(m, opcode);
                m.visitIincInsn(2, -1); m.visitVarInsn(ILOAD, 2); m.visitJumpInsn(IFGT, again);
            }
            ops(m, RETURN);
        }, new Object(), 500));
        show("null", forge.function(TWO, steps("", "+a"), null, null));
    }
}
