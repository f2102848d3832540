// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Malformed and unverifiable classes get the error that the specification names. */
public class BadClasses implements Opcodes {
    static Forge.Draft draft() { return new Forge().type("Bad", OBJECT); }

    static void define(String label, byte[] bytes) { show(label, () -> new Forge().define("Bad", bytes)); }

    static void patched(String label, int offset, int value) {
        byte[] bytes = draft().bytes();
        bytes[offset] = (byte) value;
        define(label, bytes);
    }

    static Attribute raw(String name, boolean isOfCode, int... bytes) {
        return new Attribute(name) {
            public boolean isCodeAttribute() { return isOfCode; }

            protected ByteVector write(ClassWriter writer, byte[] code, int length, int stack, int locals) {
                ByteVector body = new ByteVector();
                for (int value : bytes) body.putByte(value);
                return body;
            }
        };
    }

    /** Tries both the type checker and the old verifier. */
    static void verify(String label, String descriptor, java.util.function.Consumer<MethodVisitor> body) {
        for (int version : new int[] {V17, V1_5}) {
            Forge forge = new Forge().withoutFrames(version);
            forge.type("Bad", OBJECT).method(descriptor.equals("<init>") ? 0 : STATIC, descriptor.equals("<init>") ? descriptor : "f", descriptor.equals("<init>") ? "(I)V" : descriptor, body);
            show(label + ", version " + version, () -> Class.forName("Bad", true, forge));
        }
    }

    public static void main(String[] args) {
        byte[] good = draft().field(0, "f", "I").m(0, 1).bytes();
        define("intact", good);
        int refused = 0;
        for (int length = 0; length < good.length; length++) {
            try { new Forge().define("Bad", java.util.Arrays.copyOf(good, length)); } catch (ClassFormatError e) { refused++; }
        }
        print("every truncation", refused == good.length);
        define("extra bytes", java.util.Arrays.copyOf(good, good.length + 1));
        patched("magic", 0, 0); patched("too new", 7, 62); patched("too old", 7, 44); patched("minor version", 5, 1);
        patched("pool size", 9, 2); patched("pool tag", 10, 99); patched("bad UTF-8", 13, 0xff); patched("zero in UTF-8", 13, 0);
        define("duplicate field", draft().field(0, "f", "I").field(0, "f", "I").bytes()); define("duplicate method", draft().m(0, 1).m(0, 2).bytes());
        define("field name", draft().field(0, "a;b", "I").bytes()); define("field type", draft().field(0, "f", "V").bytes());
        define("256 dimensions", draft().field(0, "f", "[".repeat(256) + "I").bytes());
        define("final volatile", draft().field(ACC_FINAL | ACC_VOLATILE, "f", "I").bytes()); define("public private", draft().m(ACC_PUBLIC | ACC_PRIVATE, 1).bytes());
        define("no code", draft().method(0, "f", "()V", null).bytes()); define("native with code", draft().m(ACC_NATIVE, 1).bytes());
        define("too many arguments", draft().method(ACC_NATIVE, "f", "(" + "I".repeat(255) + ")V", null).bytes());
        define("wrong constant", draft().with(w -> w.visitField(STATIC, "f", "I", null, "text")).bytes());
        define("final interface", new Forge().type(INTERFACE | ACC_FINAL, "Bad", OBJECT).bytes());
        for (int version : new int[] {V1_4, V1_5}) {
            for (String name : new String[] {"a-b", "1st", "gr\u00f6\u00dfe", "\u20ac", "a\u00d7b", "\u0301a", "a\u0301"}) {
                java.util.function.Supplier<Forge.Draft> old = () -> new Forge().withoutFrames(version).type("Bad", OBJECT);
                define(version + ", a field named " + name, old.get().field(0, name, "I").bytes());
                define(version + ", a parameter of class " + name, old.get().method(ACC_NATIVE, "f", "(I[L" + name + ";)V", null).bytes());
                define(version + ", a constant that calls " + name, old.get().with(w -> w.newMethod("Bad", name, "()V", false)).bytes());
            }
            define(version + ", spare bytes after inner classes", new Forge().withoutFrames(version).type("Bad", OBJECT)
                .with(w -> w.visitAttribute(raw("InnerClasses", false, 0, 0, 0, 0))).bytes());
        }
        show("an undecodable table after a fault that the old verifier would pardon", () -> {
            Forge forge = new Forge().withoutFrames(V1_6);
            forge.type("Bad", OBJECT).method(STATIC, "f", "()V", m -> { ops(m, RETURN); m.visitAttribute(raw("StackMapTable", true, 0, 1, 253, 0, 0, 8, 0, 9, 99)); });
            return Class.forName("Bad", true, forge);
        });
        verify("underflow", "()V", m -> ops(m, POP, RETURN)); verify("falls off the end", "()V", m -> ops(m, NOP));
        verify("int as reference", "()Ljava/lang/Object;", m -> ops(m, ICONST_1, ARETURN)); verify("wrong return", "()I", m -> ops(m, RETURN));
        verify("half a long", "()V", m -> ops(m, LCONST_0, POP, POP, RETURN)); verify("float as int", "()V", m -> ops(m, FCONST_0, INEG, RETURN));
        verify("unset local", "()V", m -> { m.visitVarInsn(ILOAD, 0); ops(m, RETURN); });
        verify("overwritten long", "(J)V", m -> { ops(m, ICONST_0); m.visitVarInsn(ISTORE, 1); m.visitVarInsn(LLOAD, 0); ops(m, RETURN); });
        verify("uninitialized object", "()Ljava/lang/Object;", m -> { m.visitTypeInsn(NEW, OBJECT); ops(m, ARETURN); });
        verify("no super call", "<init>", m -> ops(m, RETURN));
        verify("throws a string", "()V", m -> { m.visitLdcInsn(""); ops(m, ATHROW); });
        verify("wrong class", "()Ljava/lang/Number;", m -> { m.visitLdcInsn(""); ops(m, ARETURN); });
        verify("any class passes as an interface", "()Ljava/lang/Runnable;", m -> { m.visitLdcInsn(""); ops(m, ARETURN); });
        verify("wrong array", "([F)V", m -> { m.visitVarInsn(ALOAD, 0); ops(m, ICONST_0, IALOAD, RETURN); });
        verify("protected through another class", "(Ljava/lang/String;)V", m -> { m.visitVarInsn(ALOAD, 0); m.visitMethodInsn(INVOKEVIRTUAL, OBJECT, "clone", "()Ljava/lang/Object;", false); ops(m, RETURN); });
        verify("branch without a frame", "()V", m -> { Label to = new Label(); m.visitJumpInsn(GOTO, to); m.visitLabel(to); ops(m, RETURN); });
        verify("stack depths differ", "()V", m -> { Label to = new Label(); ops(m, ICONST_0); m.visitJumpInsn(IFEQ, to); ops(m, ICONST_0); m.visitLabel(to); ops(m, RETURN); });
        verify("ret without jsr", "()V", m -> { m.visitVarInsn(RET, 0); ops(m, RETURN); });
    }
}
