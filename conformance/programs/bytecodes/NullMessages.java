import static support.Check.*;

public class NullMessages {
    NullMessages next; long count; int[][] grid = new int[2][];
    static NullMessages none;
    static String[] strings(int a, String b, double[] c) { return null; }
    static void parameter(long first, Runnable second) { second.run(); }

    public static void main(String[] args) {
        NullMessages one = new NullMessages();
        message("getfield", () -> sink = one.next.next); message("putfield", () -> none.count = 1);
        message("array load", () -> sink = one.grid[1][0]); message("array store", () -> { int i = 0; one.grid[i][1] = 2; });
        message("length", () -> sink = strings(1, "", null).length); message("object array", () -> strings(1, "", null)[0] = "");
        message("virtual", () -> none.equals("x")); message("interface", () -> parameter(1, null));
        message("throw", () -> { Error error = null; throw error; }); message("monitor", () -> { synchronized (none) { sink = 1; } });
        message("unboxing", () -> { Integer boxed = null; sink = boxed + 1; });
        message("two sources", () -> (args.length == 0 ? none : one).toString());
        message("cast", () -> { Object o = null; ((String) o).length(); });
        message("deep path", () -> { NullMessages n = new NullMessages(); n.next = n; n.next.next.next.next.next.next.grid[0][0]++; });
        message("explicit", () -> { throw new NullPointerException(); }); message("from a native", () -> System.arraycopy(null, 0, null, 0, 0));
    }
}
