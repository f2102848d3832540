import static support.Check.*;

import java.io.Serializable;
import java.util.*;

/** Fields, arrays, type checks and the errors that they throw. */
public class Data {
    static class Base { byte b; long l; Object o; boolean z; }
    static class Fields extends Base implements Cloneable {
        char c; double d; short s; float f; int i; volatile long v; byte b;
        static byte sb; static char sc; static short ss; static volatile double sd; static float sf; static long sl;
        Fields copy() throws CloneNotSupportedException { return (Fields) clone(); }
    }
    static class D1 {} static class D2 extends D1 {} static class D3 extends D2 {} static class D4 extends D3 {}
    static class D5 extends D4 {} static class D6 extends D5 {} static class D7 extends D6 {} static class D8 extends D7 {}
    static class D9 extends D8 {} static class D10 extends D9 implements RandomAccess {}

    static int typeBits(Object o) {
        boolean[] tests = {o instanceof Object, o instanceof Object[], o instanceof Object[][], o instanceof int[], o instanceof Cloneable,
            o instanceof Serializable[], o instanceof CharSequence[], o instanceof Comparable, o instanceof String, o instanceof Number,
            o instanceof D2, o instanceof D9, o instanceof D10, o instanceof D9[], o instanceof RandomAccess, o instanceof Iterable};
        return Arrays.hashCode(tests);
    }

    public static void main(String[] args) throws Exception {
        hot("fields", n -> {
            Fields x = new Fields();
            x.b = (byte) n; ((Base) x).b = (byte) ~n; x.c = (char) -n; x.s = (short) (n * 7); x.i = n * n; x.z = n % 3 == 0;
            x.l = x.v = (long) n << 33; x.d = x.f = n / 3f; x.o = x;
            Fields y = x.copy();
            return y.b + ((Base) y).b * 3 + y.c + y.s + y.i + y.l + y.v + (long) (y.d + y.f) + (y.z ? 1 : 0) + (y.o == x ? 5 : 0);
        });
        hot("statics", n -> (Fields.sb += n) + (Fields.sc -= n) + (Fields.ss += n) + (Fields.sl += 1L << 35) + (long) (Fields.sd += .5) + (long) Fields.sf++);
        byte[] b = new byte[5]; char[] c = new char[5]; short[] s = new short[5]; int[] i = new int[5];
        long[] l = new long[5]; float[] f = new float[5]; double[] d = new double[5]; boolean[] z = new boolean[5];
        hot("arrays", n -> { int k = n % 5; return (b[k] += n) + (c[k] -= n) + (s[k] += n) + i[k]++ + l[k]-- + (long) (f[k]++ + (d[k] += .25)) + ((z[k] ^= true) ? 1 : 0); });
        print("contents", b.clone(), c.clone()[1] + 0, s.clone(), i.clone(), l.clone(), f.clone(), d.clone(), z.clone());
        print("multianewarray", new int[2][1][2], new String[2][0][3], new long[1][2][], new byte[0][5].getClass());
        Object[] objects = {null, "", 1, new int[0], new int[0][], new String[0], new String[0][], new Object[0], new D1(), new D9(),
            new D10(), new D10[0], new ArrayList<>(), new Runnable[0]};
        for (Object o : objects) print("instanceof " + (o == null ? null : o.getClass()), typeBits(o));
        hot("hot instanceof", n -> typeBits(objects[n % objects.length]));
        Object[][] targets = {new Object[1], new Comparable<?>[1], new D9[1], new Object[1][], new Cloneable[1]};
        for (Object[] target : targets) {
            StringBuilder stored = new StringBuilder();
            for (Object o : objects) try { target[0] = o; stored.append('y'); } catch (ArrayStoreException e) { stored.append('n'); }
            print("aastore " + target.getClass(), stored);
        }
        int minus = -1;
        message("load below", () -> sink = b[minus]); message("store above", () -> d[5] = 1); message("huge index", () -> l[Integer.MIN_VALUE]++);
        message("negative size", () -> sink = new int[minus]); message("negative inner size", () -> sink = new Object[0][minus]);
        message("wrong element", () -> targets[2][0] = "s"); message("index before type", () -> targets[2][1] = "s");
        message("cast", () -> sink = (Number) objects[1]); message("array cast", () -> sink = (long[]) objects[3]);
        attempt("not cloneable", () -> new Object() { Object copy() throws Exception { return clone(); } }.copy());
        hot("overlapping copies", n -> {
            byte[] bytes = new byte[80]; long[] longs = new long[80];
            for (int k = 0; k < 80; k += 7) longs[k] = bytes[k] = (byte) k;
            System.arraycopy(bytes, n % 7, bytes, n % 11, n % 67); System.arraycopy(longs, n % 11, longs, n % 7, n % 67);
            return bytes[n % 80] * 256 + longs[n % 79];
        });
        String[] partial = new String[3];
        attempt("copy stops at a wrong element", () -> System.arraycopy(new Object[] {"a", 1, "c"}, 0, partial, 0, 3));
        print("copied so far", (Object) partial);
        attempt("copy between kinds", () -> System.arraycopy(i, 0, f, 0, 0)); attempt("copy a non-array", () -> System.arraycopy("", 0, i, 0, 0));
        attempt("copy null", () -> System.arraycopy(null, 0, i, 0, 0)); attempt("copy overflows", () -> System.arraycopy(i, 1, i, 1, Integer.MAX_VALUE));
        attempt("copy nothing at the end", () -> System.arraycopy(i, 5, i, 5, 0)); attempt("copy a negative length", () -> System.arraycopy(i, 0, i, 0, -1));
        print("interning", new String("li" + "teral").intern() == "literal", "\0\u00e9\u20ac\ud83d\ude00".chars().toArray());
    }
}
