import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;

/** Every method whose name starts with "fail" throws. Prints each one's name, failing pc and message. */
public class Nulls {
    static Nulls shared;
    static int[][] grid = new int[2][];
    static boolean yes = true;
    Nulls next;
    Nulls[] all;
    long wide;
    int zero;

    public static void main(String[] args) throws Exception {
        Field backtrace = Throwable.class.getDeclaredField("backtrace");
        backtrace.setAccessible(true);
        for (Method method : Nulls.class.getDeclaredMethods()) {
            if (!method.getName().startsWith("fail")) continue;
            Object[] arguments = new Object[method.getParameterCount()];
            for (int i = 0; i < arguments.length; i++) {
                arguments[i] = method.getParameterTypes()[i].isPrimitive() ? 0 : null;
            }
            try {
                method.invoke(new Nulls(), arguments);
                throw new AssertionError(method);
            } catch (InvocationTargetException e) {
                // HotSpot keeps each frame's pc in the upper half of an int.
                int pc = ((int[]) ((Object[]) backtrace.get(e.getCause()))[1])[0] >>> 16;
                System.out.println(method.getName() + "\t" + pc + "\t" + e.getCause().getMessage());
            }
        }
    }

    static Nulls none(String a, Object[] b, StringBuilder c, Integer d, long[][] e) { return null; }
    Nulls self() { return this; }
    int index() { return 0; }

    void failLoadInt(int[] a) { zero = a[0]; }
    void failLoadBoolean(boolean[] a) { yes = a[0]; }
    void failLoadChar(char[] a) { zero = a[0]; }
    void failLoadObject(Nulls[] a) { next = a[0]; }
    void failStoreLong(long[] a) { a[0] = 1; }
    void failStoreShort(short[] a) { a[0] = 1; }
    void failStoreFloat(float[] a) { a[0]++; }
    void failStoreDouble(double[] a) { a[0] = 1; }
    void failLength() { zero = grid[1].length; }
    void failThrow() { throw null; }
    void failExplicit() { throw new NullPointerException(); }
    void failMonitor() { synchronized (next) { zero++; } }
    void failRead() { wide = next.wide; }
    void failAssign() { shared.wide = 1; }
    void failCompound() { next.wide += 2; }
    void failInterface(List<String> list) { list.add(1, "x"); }
    void failObject(Object o) { o.equals(o); }
    void failString(String s) { s.contentEquals(new StringBuffer()); }
    void failBuilder(StringBuilder s) { s.append("x"); }
    void failClone(int[][] a) { a.clone(); }
    void failUnbox(Integer boxed) { zero = boxed; }
    void failCast(Object o) { ((Nulls) o).self(); }
    void failResult() { none("", null, null, 1, null).self(); }
    void failResultField() { self().next.self(); }
    void failLibraryResult() { System.getProperty("no.such.property").length(); }
    void failAfterWide(long a, double b, int c, Nulls d) { d.self(); }
    static void failStaticParameter(long a, Nulls b) { b.self(); }
    void failLocal() { long a = 0; int b = 1, c = 2; Nulls d = null; d.self(); }
    void failOverwritten(Nulls a) { a = next; a.self(); }
    void failOverwrittenLater(Nulls a) { for (int i = 0; i < 2; i++) { a.self(); a = next; } }
    void failOverwrittenIfTrue(Nulls a) { if (yes) a = next; a.self(); }
    void failOverwrittenInThen(Nulls a) { if (yes) a = next; else zero++; a.self(); }
    void failOverwrittenInElse(Nulls a) { if (yes) zero++; else a = next; a.self(); }
    void failOverwrittenInLoop(Nulls a) { while (zero > 0) a = next; a.self(); }
    void failOverwrittenBeforeCatch(Nulls a) { a = next; try { throw new Error(); } catch (Error e) { a.self(); } }
    void failOverwrittenInArguments(Nulls a) { a.equals(a = this); }
    void failIncremented(int i) { i++; zero = grid[i][0]; }
    void failConditional(Nulls a, Nulls b) { (yes ? a : b).self(); }
    void failConditionalArgument(Nulls a) { a.equals(yes ? this : next); }
    void failConditionalBase() { (yes ? this : next).next.self(); }
    void failConditionalIndex() { zero = grid[yes ? 0 : 1][0]; }
    void failSwitch(int i, Nulls a) { (switch (i) { case 0 -> a; case 1 -> next; default -> shared; }).self(); }
    void failIndexes() { all = new Nulls[40000]; all[200].self(); }
    void failLargeIndex() { all = new Nulls[40000]; all[39999].self(); }
    void failComputedIndex() { zero = grid[zero + 1][0]; }
    void failCalledIndex() { zero = grid[index()][0]; }
    void failNestedIndex() { int[] a = {0}; zero = grid[a[a[a[a[a[a[a[zero]]]]]]]][0]; }
    void failByteIndex() { byte[] a = {0}; zero = grid[a[0]][0]; }
    void failNewArray() { (new Nulls[1])[0].self(); }
    void failNewObject() { new Nulls().next.self(); }
    void failDeepFields() { next = this; zero = next.next.next.next.next.next.all.length; }
    void failDeepArrays() { int[][][][][][][] a = new int[1][1][1][1][1][1][]; a[0][0][0][0][0][0][0] = 1; }
    void failAssignment() { Nulls a; (a = next).self(); }
    void failIteration(int[] a) { for (int i : a) zero += i; }
    void failLambda(Runnable r) { Runnable bound = () -> zero++; r.run(); }
}
