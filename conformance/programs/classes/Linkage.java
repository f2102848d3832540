// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Method selection, access control and every linkage error. */
public class Linkage implements Opcodes {
    /** The JDKs' copies of ASM have different names for this. */
    static void permit(ClassWriter writer, String subclass) {
        String name = "visitPermittedSubclass" + (Runtime.version().feature() == 21 ? "" : "Experimental");
        attempt("sealing", () -> ClassWriter.class.getMethod(name, String.class).invoke(writer, subclass));
    }

    static final Forge forge = new Forge();

    static void twice(String label, java.util.function.Consumer<MethodVisitor> body) {
        Value value = forge.function("()I", m -> { body.accept(m); ops(m, IRETURN); });
        show(label, value);
        show(label + ", again", value);
    }

    static void invoke(String label, int opcode, String owner, String receiver) {
        twice(label, m -> {
            if (receiver != null) create(m, receiver);
            m.visitMethodInsn(opcode, owner, "m", "()I", opcode == INVOKEINTERFACE);
        });
    }

    static void load(String label, String name) { show(label, () -> Class.forName(name, true, forge)); }

    public static void main(String[] args) throws Exception {
        forge.type(INTERFACE, "I", OBJECT).m(ACC_PUBLIC, 1); forge.type(INTERFACE, "J", OBJECT).m(ACC_PUBLIC, 2);
        forge.type(INTERFACE, "SubI", OBJECT, "I").m(ACC_PUBLIC, 3); forge.type(INTERFACE, "Again", OBJECT, "I").abstractM();
        forge.type(INTERFACE, "Abstract", OBJECT).abstractM();
        forge.type("Diamond", OBJECT, "I", "SubI"); forge.type("Conflict", OBJECT, "I", "J"); forge.type("Reabstracted", OBJECT, "Again");
        forge.type("OneDefault", OBJECT, "Abstract", "J"); forge.type("Lacking", OBJECT, "Abstract"); forge.type("Hiding", OBJECT, "I").m(0, 4);
        forge.type("Private", OBJECT, "I").m(ACC_PRIVATE, 5); forge.type("Plain", OBJECT).m(ACC_PUBLIC, 6); forge.type("Static", OBJECT).m(STATIC, 7);
        forge.type("Inherits", "Plain", "I");
        invoke("most specific default", INVOKEINTERFACE, "I", "Diamond"); invoke("default through a class", INVOKEVIRTUAL, "Diamond", "Diamond");
        invoke("conflicting defaults", INVOKEVIRTUAL, "Conflict", "Conflict"); invoke("abstract again", INVOKEINTERFACE, "I", "Reabstracted");
        invoke("one default among abstracts", INVOKEINTERFACE, "Abstract", "OneDefault"); invoke("not implemented", INVOKEINTERFACE, "Abstract", "Lacking");
        invoke("implementation not public", INVOKEINTERFACE, "I", "Hiding"); invoke("private is skipped", INVOKEINTERFACE, "I", "Private");
        invoke("class beats default", INVOKEINTERFACE, "I", "Inherits"); invoke("receiver lacks the interface", INVOKEINTERFACE, "I", "Plain");
        invoke("interface as class", INVOKEVIRTUAL, "I", "Diamond"); invoke("class as interface", INVOKEINTERFACE, "Plain", "Plain");
        invoke("static as virtual", INVOKEVIRTUAL, "Static", "Static"); invoke("virtual as static", INVOKESTATIC, "Plain", null);
        invoke("private method", INVOKEVIRTUAL, "Private", "Private"); invoke("no method", INVOKESTATIC, OBJECT, null); invoke("no class", INVOKESTATIC, "Absent", null);
        forge.type("p/A", OBJECT).m(0, 1); forge.type("q/B", "p/A").m(ACC_PUBLIC, 2); forge.type("p/C", "q/B").m(0, 3);
        forge.type("p/Open", "p/A").m(ACC_PUBLIC, 4); forge.type("q/D", "p/Open").m(ACC_PUBLIC, 5);
        forge.type("p/Caller", OBJECT).method(STATIC, "run", "(Lp/A;)I", m -> { m.visitVarInsn(ALOAD, 0); m.visitMethodInsn(INVOKEVIRTUAL, "p/A", "m", "()I", false); ops(m, IRETURN); });
        for (String name : new String[] {"q.B", "p.C", "q.D"}) show("package-private override by " + name, () -> call(forge.loadClass("p.Caller"), forge.loadClass(name).getConstructor().newInstance()));
        Forge child = new Forge(forge);
        child.type("p/Foreign", "p/A").m(ACC_PUBLIC, 6);
        show("same package, other loader", () -> call(forge.loadClass("p.Caller"), child.loadClass("p.Foreign").getConstructor().newInstance()));
        forge.type("Fields", OBJECT).field(ACC_PUBLIC, "instance", "I").field(STATIC | ACC_FINAL, "constant", "I").field(ACC_PRIVATE | ACC_STATIC, "secret", "I");
        for (String name : new String[] {"instance", "constant", "secret", "absent"}) twice("getstatic " + name, m -> m.visitFieldInsn(GETSTATIC, "Fields", name, "I"));
        twice("write to a final", m -> { ops(m, ICONST_1, DUP); m.visitFieldInsn(PUTSTATIC, "Fields", "constant", "I"); });
        forge.type(0, "p/Closed", OBJECT); forge.type(ACC_PUBLIC | ACC_ABSTRACT, "Partial", OBJECT); forge.type(ACC_PUBLIC | ACC_FINAL, "Final", OBJECT);
        for (String name : new String[] {"p/Closed", "Partial", "I", "jdk/internal/misc/VM"}) twice("new " + name, m -> { m.visitTypeInsn(NEW, name); ops(m, ICONST_0); });
        twice("null needs no class", m -> { ops(m, ACONST_NULL); m.visitTypeInsn(INSTANCEOF, "Absent"); });
        forge.type("Native", OBJECT).method(STATIC | ACC_NATIVE, "m", "()I", null); invoke("unbound native", INVOKESTATIC, "Native", null);
        Value late = forge.function("()V", m -> { create(m, "Late"); ops(m, RETURN); });
        show("missing at first", late); forge.type("Late", OBJECT); show("the failure is remembered", late);
        forge.type("Egg", "Hen"); forge.type("Hen", "Egg"); load("circularity", "Egg");
        forge.type("A1", "Final"); load("extends a final class", "A1"); forge.type("A2", "I"); load("extends an interface", "A2");
        forge.type("A3", OBJECT, "Plain"); load("implements a class", "A3"); forge.type("A4", "p/Closed"); load("inaccessible parent", "A4");
        forge.type("A5", "Absent"); load("missing parent", "A5");
        forge.type("Last", OBJECT).m(ACC_PUBLIC | ACC_FINAL, 1); forge.type("A6", "Last").m(ACC_PUBLIC, 2); load("overrides a final method", "A6");
        forge.type("Sealed", OBJECT).with(w -> permit(w, "Permitted")); forge.type("Permitted", "Sealed"); forge.type("A7", "Sealed");
        load("permitted subclass", "Permitted"); load("forbidden subclass", "A7");
        forge.type("Host", OBJECT).m(ACC_PRIVATE | ACC_STATIC, 8).with(w -> w.visitNestMember("Member"));
        for (String name : new String[] {"Member", "Impostor"}) {
            forge.type(name, OBJECT).with(w -> w.visitNestHost("Host")).method(STATIC, "run", "()I", m -> { m.visitMethodInsn(INVOKESTATIC, "Host", "m", "()I", false); ops(m, IRETURN); });
            show("nest access by " + name, () -> call(forge.loadClass(name))); print("its host", forge.loadClass(name).getNestHost());
        }
        byte[] plain = new Forge().type("Plain", OBJECT).bytes();
        show("duplicate definition", () -> forge.define("Plain", plain)); show("wrong name", () -> forge.define("Other", plain));
        forge.type("Source", OBJECT).method(STATIC, "get", "()LPlain;", m -> { create(m, "Plain"); ops(m, ARETURN); });
        child.define("Plain", plain);
        show("loader constraint", child.function("()V", m -> { m.visitMethodInsn(INVOKESTATIC, "Source", "get", "()LPlain;", false); ops(m, RETURN); }));
        Forge second = new Forge(forge);
        show("constraint recorded", second.function("()V", m -> { m.visitMethodInsn(INVOKESTATIC, "Source", "get", "()LPlain;", false); ops(m, RETURN); }));
        show("constraint broken later", () -> second.define("Plain", plain));

        // Two pairs of loaders must agree on a class that none has loaded. Then the pairs are tied together.
        Forge left = new Forge(), right = new Forge(left), belowLeft = new Forge(left), belowRight = new Forge(right);
        left.type("Left", OBJECT).method(STATIC, "take", "(LPlain;)V", m -> ops(m, RETURN));
        right.type("Right", OBJECT).method(STATIC, "take", "(LPlain;)V", m -> ops(m, RETURN));
        java.util.function.BiConsumer<Forge, String> tie = (loader, callee) -> show("tied to " + callee, loader.function("()V", m -> {
            ops(m, ACONST_NULL); m.visitMethodInsn(INVOKESTATIC, callee, "take", "(LPlain;)V", false); ops(m, RETURN);
        }));
        tie.accept(belowLeft, "Left"); tie.accept(belowRight, "Right"); tie.accept(new Forge(left), "Left"); tie.accept(belowRight, "Left");
        System.gc();
        show("the first to load it decides", () -> belowLeft.define("Plain", plain));
        for (Forge other : new Forge[] {left, right, belowRight}) show("and the others must follow", () -> other.define("Plain", plain));
    }
}
