// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import java.util.*;
import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Seeded random methods that keep values of every kind on the operand stack across all else. */
public class RandomCode implements Opcodes {
    public static class Cell {
        public static int sI; public static long sJ; public static float sF; public static double sD; public static Cell sA;
        public int I = 3; public long J = 5; public float F = 7; public double D = 11; public Cell A = this;
        public int[] aI = new int[4]; public long[] aJ = new long[4]; public float[] aF = new float[4];
        public double[] aD = new double[4]; public Cell[] aA = {this, this, this, this};

        public static long digest(long digest, int value) { return mix(digest, value); }
        public static long digest(long digest, long value) { return mix(digest, value); }
        public static long digest(long digest, float value) { return mix(digest, Float.floatToIntBits(value)); }
        public static long digest(long digest, double value) { return mix(digest, Double.doubleToLongBits(value)); }
        public static long digest(long digest, Cell value) { return mix(digest, value.I + value.J + value.aI[1]); }
    }

    static final String CELL = "RandomCode$Cell", KINDS = "IJFDA";
    static final Type[] TYPES = {Type.INT_TYPE, Type.LONG_TYPE, Type.FLOAT_TYPE, Type.DOUBLE_TYPE, Type.getObjectType(CELL)};
    static final int I = 0, J = 1, F = 2, D = 3, A = 4, LOCALS_PER_KIND = 2, COUNTERS = 2 * 5 * LOCALS_PER_KIND + 2;
    static final long[] EDGES = {0, 1, -1, 2, 31, 64, 255, Integer.MIN_VALUE, Integer.MAX_VALUE, 1L << 32, Long.MIN_VALUE};

    final Random random;
    final Forge.Draft draft;
    final String name;
    final List<Integer> stack = new ArrayList<>();
    MethodVisitor m;
    /** The values below this belong to an enclosing branch or loop. */
    int floor, nesting, callees;

    RandomCode(Forge forge, int seed) {
        random = new Random(seed);
        name = "Random" + seed;
        draft = forge.type(name, OBJECT);
        draft.method(STATIC, "run", "(I)J", visitor -> {
            m = visitor;
            for (int kind = I; kind <= A; kind++) for (int i = 0; i < LOCALS_PER_KIND; i++) {
                if (kind == A) create(m, CELL);
                else { m.visitVarInsn(ILOAD, 0); m.visitLdcInsn(i - kind); ops(m, IADD); convert(I, kind); }
                m.visitVarInsn(TYPES[kind].getOpcode(ISTORE), local(kind, i));
            }
            for (int i = 0; i < 70; i++) step();
            for (int kind = I; kind <= A; kind++) load(kind);
            call(stack.size());
            ops(m, LRETURN);
        });
    }

    static int local(int kind, int which) { return 2 + 2 * (kind * LOCALS_PER_KIND + which); }

    int any(int bound) { return random.nextInt(bound); }
    int available() { return stack.size() - floor; }
    int pop() { return stack.remove(stack.size() - 1); }
    int top() { if (available() == 0) load(any(5)); return stack.get(stack.size() - 1); }
    void typed(int kind, int opcode) { ops(m, TYPES[kind].getOpcode(opcode)); }

    void load(int kind) {
        long edge = EDGES[any(EDGES.length)];
        double real = any(8) == 0 ? Double.NaN : edge / 2.0;
        if (kind != A && any(3) == 0) m.visitLdcInsn(new Object[] {(int) edge, edge, (float) real, real}[kind]);
        else m.visitVarInsn(TYPES[kind].getOpcode(ILOAD), local(kind, any(LOCALS_PER_KIND)));
        stack.add(kind);
    }

    void convert(int from, int to) {
        if (from == to) return;
        if (from == A) { m.visitFieldInsn(GETFIELD, CELL, KINDS.substring(to, to + 1), TYPES[to].getDescriptor()); return; }
        if (to == A) { ops(m, TYPES[from].getSize() == 1 ? POP : POP2); create(m, CELL); return; }
        ops(m, I2L + 3 * from + (to > from ? to - 1 : to));
    }

    /** Makes the top value one of this kind. */
    void make(int kind) { top(); convert(pop(), kind); stack.add(kind); }

    /** Puts a local cell under the top value. */
    void cellBelow(int kind) {
        m.visitVarInsn(ALOAD, local(A, any(LOCALS_PER_KIND)));
        sink(kind);
    }

    void sink(int under) { ops(m, TYPES[under].getSize() == 1 ? DUP_X1 : DUP_X2, POP); }

    void step() {
        int kind = top();
        String letter = KINDS.substring(kind, kind + 1), descriptor = TYPES[kind].getDescriptor();
        switch (any(stack.size() > 14 ? 18 : 24)) {
            case 0, 1 -> m.visitVarInsn(TYPES[pop()].getOpcode(ISTORE), local(kind, any(LOCALS_PER_KIND)));
            case 2 -> m.visitIincInsn(local(I, any(LOCALS_PER_KIND)), any(600) - 300);
            case 3, 4, 5 -> arithmetic();
            case 6 -> make(any(5));
            case 7, 8 -> shuffle();
            case 9 -> call(any(available() + 1));
            case 10 -> { cellBelow(pop()); m.visitFieldInsn(PUTFIELD, CELL, letter, descriptor); }
            case 11 -> {
                m.visitFieldInsn(PUTSTATIC, CELL, "s" + letter, descriptor);
                m.visitFieldInsn(GETSTATIC, CELL, "s" + letter, descriptor);
            }
            case 12 -> { pop(); array(kind); sink(kind); index(); sink(kind); typed(kind, IASTORE); }
            case 13 -> { int element = any(5); array(element); index(); typed(element, IALOAD); stack.add(element); }
            case 14 -> branch();
            case 15 -> choose();
            case 16 -> loop();
            case 17 -> {
                make(A);
                if (any(2) == 0) { ops(m, DUP, DUP, MONITORENTER, MONITOREXIT); m.visitTypeInsn(CHECKCAST, CELL); }
                else { m.visitTypeInsn(INSTANCEOF, any(2) == 0 ? CELL : "java/lang/Runnable"); pop(); stack.add(I); }
            }
            default -> load(any(5));
        }
    }

    void array(int kind) {
        m.visitVarInsn(ALOAD, local(A, any(LOCALS_PER_KIND)));
        m.visitFieldInsn(GETFIELD, CELL, "a" + KINDS.charAt(kind), "[" + TYPES[kind].getDescriptor());
    }

    void index() {
        if (any(2) == 0) ops(m, ICONST_0 + any(4));
        else { load(I); pop(); ops(m, ICONST_3, IAND); }
    }

    /** Leaves two values of one numeric kind on top, and tells which. */
    int pair() {
        int second = available() > 1 ? stack.get(stack.size() - 2) : A;
        if (second != A) { make(second); return second; }
        int kind = any(4);
        make(kind);
        load(kind);
        return kind;
    }

    void arithmetic() {
        int kind = pair();
        int opcode = new int[] {IADD, ISUB, IMUL, IDIV, IREM, INEG, IAND, IOR, IXOR, ISHL, ISHR, IUSHR}[any(kind < F ? 12 : 6)];
        if (kind < F && (opcode == IDIV || opcode == IREM)) { ops(m, kind == I ? ICONST_1 : LCONST_1); typed(kind, IOR); }
        if (opcode == ISHL || opcode == ISHR || opcode == IUSHR) make(I);
        typed(kind, opcode);
        if (opcode != INEG) pop();
        if (kind == I && any(4) == 0) ops(m, I2B + any(3));
    }

    /** How many values below `end` fill so many slots, or -1. */
    int filling(int end, int slots) {
        int start = end;
        while (slots > 0 && start > floor) slots -= TYPES[stack.get(--start)].getSize();
        return slots == 0 ? end - start : -1;
    }

    void shuffle() {
        int copied = 1 + any(2), skipped = any(3), size = stack.size(), values = filling(size, copied);
        int under = values < 0 ? -1 : filling(size - values, skipped);
        if (under < 0) return;
        if (copied == 1 && skipped == 1 && any(2) == 0) { ops(m, SWAP); Collections.swap(stack, size - 1, size - 2); return; }
        ops(m, DUP + 3 * (copied - 1) + skipped);
        stack.addAll(size - values - under, List.copyOf(stack.subList(size - values, size)));
    }

    /** Passes the top values to a new method that digests them. */
    void call(int count) {
        List<Integer> arguments = stack.subList(stack.size() - count, stack.size());
        String callee = "callee" + callees++;
        String descriptor = Type.getMethodDescriptor(TYPES[J], arguments.stream().map(kind -> TYPES[kind]).toArray(Type[]::new));
        draft.method(STATIC, callee, descriptor, body -> {
            ops(body, LCONST_1);
            int local = 0;
            for (int kind : arguments) {
                body.visitVarInsn(TYPES[kind].getOpcode(ILOAD), local);
                body.visitMethodInsn(INVOKESTATIC, CELL, "digest", "(J" + TYPES[kind].getDescriptor() + ")J", false);
                local += TYPES[kind].getSize();
            }
            ops(body, LRETURN);
        });
        m.visitMethodInsn(INVOKESTATIC, name, callee, descriptor, false);
        arguments.clear();
        stack.add(J);
    }

    /** Code that replaces the top value with one of the same kind. */
    void arm() {
        int kind = top(), outer = floor;
        floor = stack.size() - 1;
        for (int steps = ++nesting > 2 ? 0 : any(6); steps > 0; steps--) step();
        if (available() > 1) call(available());
        make(kind);
        nesting--;
        floor = outer;
    }

    void branch() {
        Label skip = new Label();
        int kind = any(5);
        load(kind); load(kind); pop(); pop();
        if (kind != I && kind != A) ops(m, kind == J ? LCMP : (kind == F ? FCMPL : DCMPL) + any(2));
        m.visitJumpInsn(kind == A ? IF_ACMPEQ + any(2) : (kind == I ? IF_ICMPEQ : IFEQ) + any(6), skip);
        arm();
        m.visitLabel(skip);
    }

    void choose() {
        Label[] cases = new Label[1 + any(6)];
        Arrays.setAll(cases, i -> new Label());
        Label end = new Label();
        load(I); pop();
        int low = any(5) - 3;
        if (any(2) == 0) m.visitTableSwitchInsn(low, low + cases.length - 1, end, cases);
        else m.visitLookupSwitchInsn(end, java.util.stream.IntStream.range(0, cases.length).map(i -> low + i * i).toArray(), cases);
        for (Label label : cases) { m.visitLabel(label); arm(); }
        m.visitLabel(end);
    }

    void loop() {
        Label again = new Label();
        int counter = COUNTERS + nesting;
        ops(m, ICONST_3); m.visitVarInsn(ISTORE, counter);
        m.visitLabel(again);
        arm();
        m.visitIincInsn(counter, -1); m.visitVarInsn(ILOAD, counter); m.visitJumpInsn(IFGT, again);
    }

    /** The arguments, if any, are the first seed and the number of methods. */
    public static void main(String[] args) {
        int first = args.length > 0 ? Integer.parseInt(args[0]) : 0, count = args.length > 1 ? Integer.parseInt(args[1]) : 30;
        Forge forge = new Forge();
        for (int seed = first; seed < first + count; seed++) {
            String name = new RandomCode(forge, seed).name;
            show(name, () -> {
                var run = forge.loadClass(name).getMethod("run", int.class);
                long digest = 0;
                for (int i = 0; i < 300; i++) digest = mix(digest, (long) run.invoke(null, i % 23 - 6));
                return digest;
            });
        }
    }
}
