package support;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Opcodes;

/** A class loader for classes written at run time, such as javac would never emit. */
public class Forge extends ClassLoader implements Opcodes {
    public static final String OBJECT = "java/lang/Object";
    public static final int INTERFACE = ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT;
    public static final int STATIC = ACC_PUBLIC | ACC_STATIC;

    private static int functions;
    private final Map<String, Draft> drafts = new HashMap<>();
    private int version = V17;
    private int computed = ClassWriter.COMPUTE_FRAMES;

    public Forge() {}

    public Forge(ClassLoader parent) { super(parent); }

    /** Later classes have this version, and only the stack map frames that are written out. */
    public Forge withoutFrames(int version) {
        this.version = version;
        computed = ClassWriter.COMPUTE_MAXS;
        return this;
    }

    public static class Draft {
        public final ClassWriter writer;

        Draft(ClassWriter writer) { this.writer = writer; }

        public Draft with(Consumer<ClassWriter> change) { change.accept(writer); return this; }

        public Draft field(int access, String name, String type) {
            return with(w -> w.visitField(access, name, type, null, null));
        }

        /** A null `body` makes a method without code. */
        public Draft method(int access, String name, String descriptor, Consumer<MethodVisitor> body) {
            MethodVisitor m = writer.visitMethod(access, name, descriptor, null, null);
            if (body != null) {
                m.visitCode();
                body.accept(m);
                m.visitMaxs(0, 0);
            }
            m.visitEnd();
            return this;
        }

        /** Adds `int m()`. */
        public Draft m(int access, int result) {
            return method(access, "m", "()I", m -> { m.visitLdcInsn(result); m.visitInsn(IRETURN); });
        }

        public Draft abstractM() { return method(ACC_PUBLIC | ACC_ABSTRACT, "m", "()I", null); }

        public byte[] bytes() { return writer.toByteArray(); }
    }

    public Draft type(int access, String name, String parent, String... interfaces) {
        Draft draft = new Draft(new ClassWriter(computed));
        draft.writer.visit(version, access, name, null, parent, interfaces);
        drafts.put(name.replace('/', '.'), draft);
        if ((access & ACC_INTERFACE) != 0) return draft;
        return draft.method(ACC_PUBLIC, "<init>", "()V", m -> {
            m.visitVarInsn(ALOAD, 0);
            m.visitMethodInsn(INVOKESPECIAL, parent, "<init>", "()V", false);
            m.visitInsn(RETURN);
        });
    }

    public Draft type(String name, String parent, String... interfaces) {
        return type(ACC_PUBLIC | ACC_SUPER, name, parent, interfaces);
    }

    public Class<?> define(String name, byte[] bytes) { return defineClass(name, bytes, 0, bytes.length); }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        if (!drafts.containsKey(name)) throw new ClassNotFoundException(name);
        return define(name, drafts.get(name).bytes());
    }

    /** Makes a class whose static method has this body. */
    public Check.Value function(String descriptor, Consumer<MethodVisitor> body, Object... arguments) {
        String name = "Test" + functions++;
        type(name, OBJECT).method(STATIC, "run", descriptor, body);
        return () -> call(loadClass(name), arguments);
    }

    /** Calls the static method `run`. */
    public static Object call(Class<?> type, Object... arguments) throws Throwable {
        for (Method method : type.getDeclaredMethods()) {
            try {
                if (method.getName().equals("run")) return method.invoke(null, arguments);
            } catch (InvocationTargetException wrapper) {
                throw wrapper.getCause();
            }
        }
        throw new AssertionError("no method run");
    }

    public static void ops(MethodVisitor m, int... opcodes) {
        for (int opcode : opcodes) m.visitInsn(opcode);
    }

    public static void create(MethodVisitor m, String type) {
        m.visitTypeInsn(NEW, type);
        m.visitInsn(DUP);
        m.visitMethodInsn(INVOKESPECIAL, type, "<init>", "()V", false);
    }

    /** The class file of a compiled class. */
    public static byte[] bytesOf(String name) throws java.io.IOException {
        try (var in = ClassLoader.getSystemResourceAsStream(name + ".class")) {
            return in.readAllBytes();
        }
    }
}
