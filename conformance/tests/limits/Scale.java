import static support.Check.*;
import static support.Forge.*;

import java.io.FileOutputStream;
import java.lang.invoke.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;
import java.util.zip.*;
import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Jobs that are large in one way, and whose work is proportional to that. The arguments are a job and its size. */
public class Scale implements Opcodes {
    static final String OPERATOR = "java/util/function/IntUnaryOperator";

    public static void main(String[] arguments) throws Throwable {
        print(arguments[0], Scale.class.getDeclaredMethod(arguments[0], int.class).invoke(null, Integer.parseInt(arguments[1])));
    }

    static Forge forge() { return new Forge().withoutFrames(V17); }

    static Forge.Draft operator(Forge forge, String name, Consumer<MethodVisitor> body) {
        return forge.type(name, OBJECT, OPERATOR).method(ACC_PUBLIC, "applyAsInt", "(I)I", body);
    }

    static Consumer<MethodVisitor> adding(int constant) {
        return m -> { m.visitVarInsn(ILOAD, 1); m.visitLdcInsn(constant); ops(m, IADD, IRETURN); };
    }

    static IntUnaryOperator instance(ClassLoader loader, String name) throws Exception {
        return (IntUnaryOperator) loader.loadClass(name).getConstructor().newInstance();
    }

    static long exercise(List<IntUnaryOperator> operators, int calls) {
        long digest = 0;
        for (int i = 0; i < calls; i++) {
            for (IntUnaryOperator operator : operators) digest = mix(digest, operator.applyAsInt(i));
            if (i == calls / 2) System.gc();
        }
        return digest;
    }

    /** All are alive at once, while one computes and collects. */
    static long threads(int count) throws Exception {
        CountDownLatch ready = new CountDownLatch(count), go = new CountDownLatch(1);
        long[] sum = {0};
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int[] own = {i};
            threads.add(start(() -> {
                ready.countDown();
                go.await();
                synchronized (sum) { sum[0] += own[0]; }
            }));
        }
        ready.await();
        churn(20 * count);
        System.gc();
        sum[0] += Thread.getAllStackTraces().keySet().stream().filter(new HashSet<>(threads)::contains).count();
        go.countDown();
        for (Thread thread : threads) thread.join();
        return sum[0];
    }

    static long classes(int count) throws Exception {
        Forge forge = forge();
        List<IntUnaryOperator> all = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            String name = "package" + i / 20 + ".C" + i;
            forge.define(name, operator(forge(), name.replace('.', '/'), adding(i)).bytes());
            all.add(instance(forge, name));
        }
        return exercise(all, 60);
    }

    public interface Plugin { int serve(Request request); }
    public static class Request {}

    /** Each has a class whose method's signature constrains it to agree with the parent. */
    static long loaders(int count) throws Exception {
        byte[] file = forge().type("P", OBJECT, "Scale$Plugin")
            .method(ACC_PUBLIC, "serve", "(LScale$Request;)I", m -> ops(m, ICONST_1, IRETURN)).bytes();
        List<Plugin> all = new ArrayList<>();
        for (int i = 0; i < count; i++) all.add((Plugin) new Forge().define("P", file).getConstructor().newInstance());
        return all.stream().mapToInt(plugin -> plugin.serve(new Request())).sum();
    }

    /** Each is a call site of its own, with a hidden class. */
    static long lambdas(int count) throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodType type = MethodType.methodType(int.class, int.class);
        List<IntUnaryOperator> all = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            CallSite site = LambdaMetafactory.metafactory(lookup, "applyAsInt", MethodType.methodType(IntUnaryOperator.class),
                type, lookup.findStatic(Integer.class, "reverse", type), type);
            all.add((IntUnaryOperator) site.getTarget().invokeExact());
        }
        return exercise(all, 60);
    }

    /** One class has so many fields and virtual methods, and its subclass overrides them all. */
    static long members(int count) throws Exception {
        Forge forge = forge();
        Forge.Draft base = operator(forge, "Base", m -> {
            m.visitVarInsn(ILOAD, 1);
            for (int i = 0; i < count; i++) {
                m.visitVarInsn(ALOAD, 0);
                m.visitMethodInsn(INVOKEVIRTUAL, "Base", "m" + i, "()I", false);
                ops(m, IADD);
            }
            ops(m, IRETURN);
        });
        Forge.Draft heir = forge.type("Heir", "Base");
        for (int i = 0; i < count; i++) {
            String name = "m" + i;
            base.field(ACC_PUBLIC, name, "I").method(ACC_PUBLIC, name, "()I", m -> ops(m, ICONST_1, IRETURN));
            heir.method(ACC_PUBLIC, name, "()I", m -> {
                m.visitVarInsn(ALOAD, 0);
                m.visitFieldInsn(GETFIELD, "Heir", name, "I");
                ops(m, IRETURN);
            });
        }
        Class<?> type = forge.loadClass("Heir");
        return exercise(List.of(instance(forge, "Base"), instance(forge, "Heir")), 200) + type.getMethods().length + type.getFields().length;
    }

    /** One class implements them all, each with a default method. */
    static long interfaces(int count) throws Exception {
        Forge forge = forge();
        String[] names = new String[count + 1];
        Arrays.setAll(names, i -> i == count ? OPERATOR : "I" + i);
        for (int i = 0; i < count; i++) {
            forge.type(INTERFACE, names[i], OBJECT).method(ACC_PUBLIC, "m" + i, "()I", m -> ops(m, ICONST_1, IRETURN));
        }
        forge.type("All", OBJECT, names).method(ACC_PUBLIC, "applyAsInt", "(I)I", m -> {
            m.visitVarInsn(ILOAD, 1);
            for (int i = 0; i < count; i++) {
                m.visitVarInsn(ALOAD, 0);
                m.visitMethodInsn(INVOKEINTERFACE, names[i], "m" + i, "()I", true);
                ops(m, IADD);
            }
            ops(m, IRETURN);
        });
        return exercise(List.of(instance(forge, "All")), 200);
    }

    /** Calls a method, which returns its argument after so many steps, until it is optimized. */
    static long method(int count, ObjIntConsumer<MethodVisitor> step) throws Exception {
        Forge forge = forge();
        operator(forge, "Large", m -> {
            for (int i = 0; i < count; i++) step.accept(m, i);
            m.visitVarInsn(ILOAD, 1);
            ops(m, IRETURN);
        });
        return exercise(List.of(instance(forge, "Large")), 5000);
    }

    static void join(MethodVisitor m, Label label) {
        m.visitLabel(label);
        m.visitFrame(F_SAME, 0, null, 0, null);
    }

    static long branches(int count) throws Exception {
        return method(count, (m, i) -> {
            Label after = new Label();
            m.visitVarInsn(ILOAD, 1);
            ops(m, ICONST_1 + i % 5, IAND);
            m.visitJumpInsn(IFEQ, after);
            m.visitIincInsn(1, i % 100);
            join(m, after);
        });
    }

    /** Each step has a handler, and one step of each call throws. */
    static long handlers(int count) throws Exception {
        return method(count, (m, i) -> {
            Label start = new Label(), end = new Label(), handler = new Label(), after = new Label();
            m.visitTryCatchBlock(start, end, handler, "java/lang/ArithmeticException");
            m.visitLabel(start);
            m.visitVarInsn(ILOAD, 1);
            m.visitMethodInsn(INVOKESTATIC, "Scale", "risky", "(I)I", false);
            m.visitVarInsn(ISTORE, 1);
            m.visitLabel(end);
            m.visitJumpInsn(GOTO, after);
            m.visitLabel(handler);
            m.visitFrame(F_SAME1, 0, null, 1, new Object[] {"java/lang/ArithmeticException"});
            ops(m, POP, ICONST_M1);
            m.visitVarInsn(ISTORE, 1);
            join(m, after);
        });
    }

    static final ArithmeticException AT_ZERO = new ArithmeticException();

    public static int risky(int left) {
        if (left == 0) throw AT_ZERO;
        return left - 1;
    }

    /** Each step is a synchronized block. */
    static long locks(int count) throws Exception {
        return method(count, (m, i) -> {
            Label start = new Label(), end = new Label(), handler = new Label(), after = new Label();
            m.visitTryCatchBlock(start, end, handler, null);
            m.visitVarInsn(ALOAD, 0);
            m.visitVarInsn(ASTORE, 2);
            m.visitVarInsn(ALOAD, 2);
            ops(m, MONITORENTER);
            m.visitLabel(start);
            m.visitIincInsn(1, 1);
            m.visitVarInsn(ALOAD, 2);
            ops(m, MONITOREXIT);
            m.visitLabel(end);
            m.visitJumpInsn(GOTO, after);
            m.visitLabel(handler);
            m.visitFrame(F_FULL, 3, new Object[] {"Large", INTEGER, OBJECT}, 1, new Object[] {"java/lang/Throwable"});
            m.visitVarInsn(ALOAD, 2);
            ops(m, MONITOREXIT, ATHROW);
            m.visitLabel(after);
            m.visitFrame(F_CHOP, 1, null, 0, null);
        });
    }

    /** The first half of the steps fills locals, and the second uses them. */
    static long locals(int count) throws Exception {
        return method(2 * count, (m, i) -> {
            m.visitVarInsn(ILOAD, 1);
            if (i < count) {
                m.visitIincInsn(1, 3);
                m.visitVarInsn(ISTORE, 2 + i);
            } else {
                m.visitVarInsn(ILOAD, 2 + i - count);
                ops(m, i % 2 == 0 ? IXOR : IADD);
                m.visitVarInsn(ISTORE, 1);
            }
        });
    }

    /** Makes the jars for the next job, and an argument file with their class path. */
    static long writeJars(int count) throws Exception {
        StringJoiner path = new StringJoiner(":", "-cp " + System.getProperty("java.class.path") + ":", "\n");
        for (int i = 0; i < count; i++) {
            try (ZipOutputStream jar = new ZipOutputStream(new FileOutputStream(i + ".jar"))) {
                jar.putNextEntry(new ZipEntry("library" + i + "/C.class"));
                jar.write(operator(forge(), "library" + i + "/C", adding(i)).bytes());
            }
            path.add(i + ".jar");
        }
        Files.writeString(Path.of("class-path"), path.toString());
        return count;
    }

    /** The library searches the jars in turn, so this takes only a hundred classes from them. */
    static long jars(int count) throws Exception {
        List<IntUnaryOperator> all = new ArrayList<>();
        for (int i = 1; i <= 100; i++) all.add(instance(ClassLoader.getSystemClassLoader(), "library" + (count - 1) * i / 100 + ".C"));
        return exercise(all, 1);
    }

    /** Collects with so many frames on the stack, and unwinds them by an exception. */
    static long frames(int count) throws Exception {
        long[] unwound = {0};
        Thread thread = new Thread(null, () -> attempt("dive", () -> dive(count, unwound)), "diver", 1L << 30);
        thread.start();
        thread.join();
        return unwound[0];
    }

    static void dive(int left, long[] unwound) {
        int[] own = {1};
        try {
            if (left > 0) dive(left - 1, unwound);
            System.gc();
            throw AT_ZERO;
        } finally {
            unwound[0] += own[0];
        }
    }

    record Node(Node next, long number, long[] data) {}

    /** So many MiB stay alive in lists of small objects, of which a tenth is replaced before a full collection. */
    static long heap(int mebibytes) {
        IntFunction<Node> list = first -> {
            Node node = null;
            for (int i = 0; i < 4096; i++) {
                node = new Node(node, first + i, new long[27]);
                node.data[26] = ~node.number;
            }
            return node;
        };
        Node[] lists = new Node[mebibytes];
        Arrays.setAll(lists, list);
        for (int i = 0; i < mebibytes; i += 10) lists[i] = list.apply(-i);
        System.gc();
        long digest = 0;
        for (Node first : lists) {
            for (Node node = first; node != null; node = node.next) digest = mix(digest, node.number * 3 + node.data[26]);
        }
        return digest;
    }
}
