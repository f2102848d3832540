// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import java.util.HexFormat;
import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** A corrupt `StackMapTable` is refused, and version 50 falls back on the old verifier. */
public class BadFrames implements Opcodes {
    static Attribute table(String hex) {
        return new Attribute("StackMapTable") {
            @Override public boolean isCodeAttribute() { return true; }
            @Override protected ByteVector write(ClassWriter writer, byte[] code, int length, int stack, int locals) {
                byte[] bytes = HexFormat.of().parseHex(hex.replace(" ", ""));
                return new ByteVector().putByteArray(bytes, 0, bytes.length);
            }
        };
    }

    /** The code is `0: iload_0; 1: ifeq 4; 4: return`, with room for one local and one operand. */
    static void frames(String label, String... tables) {
        for (int version : new int[] {V17, V1_6}) {
            Forge forge = new Forge().withoutFrames(version);
            forge.type("Bad", OBJECT).method(STATIC, "f", "(I)V", m -> {
                Label end = new Label();
                m.visitVarInsn(ILOAD, 0); m.visitJumpInsn(IFEQ, end); m.visitLabel(end); ops(m, RETURN);
                for (String hex : tables) m.visitAttribute(table(hex));
            });
            show(label + ", version " + version, () -> Class.forName("Bad", true, forge));
        }
    }

    public static void main(String[] args) {
        frames("intact", "0001 04"); frames("intact, in full", "0001 ff 0004 0001 01 0000");
        frames("no frames", "0000"); frames("two tables", "0001 04", "0001 04");
        frames("fewer frames than counted", "0002 04"); frames("more frames than counted", "0001 04 00");
        frames("cut short", "0001 ff 0004 0001"); frames("reserved frame type", "0001 80");
        frames("inside an instruction", "0002 02 01"); frames("past the code", "0002 04 09");
        frames("unknown type", "0001 ff 0004 0001 09 0000"); frames("not a class constant", "0001 ff 0004 0001 07 0001 0000");
        frames("constant out of range", "0001 ff 0004 0001 07 ffff 0000"); frames("uninitialized, but no new", "0001 ff 0004 0001 08 0000 0000");
        frames("too many locals", "0001 fd 0004 01 01"); frames("too many operands", "0001 ff 0004 0001 01 0002 01 01");
        frames("chops too much", "0001 f8 0004"); frames("wrong local", "0001 ff 0004 0001 02 0000"); frames("wrong stack", "0001 44 01");
    }
}
