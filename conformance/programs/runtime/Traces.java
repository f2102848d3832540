import static support.Check.*;

import java.util.function.IntUnaryOperator;

/** Stack traces stay right when a thread makes many, through code that is compiled, inlined and thrown away. */
public class Traces {
    static Throwable made;
    static IntUnaryOperator step = Traces::left;

    static int left(int path) { return descend(path) + 1; }

    static int right(int path) { return descend(path) + 2; }

    /** Each bit of the path chooses a frame. */
    static int descend(int path) {
        if (path <= 1) {
            made = new Throwable();
            return 0;
        }
        return (path & 1) == 0 ? step.applyAsInt(path >> 1) : right(path >> 1);
    }

    static int deep(int depth) { return depth == 0 ? descend(5) : deep(depth - 1) + 1; }

    static long digest() {
        long digest = 0;
        for (StackTraceElement frame : made.getStackTrace()) digest = mix(digest, frame.getMethodName().hashCode() + frame.getLineNumber());
        return digest;
    }

    public static void main(String[] arguments) {
        long digest = 0;
        for (int i = 0; i < HOT; i++) {
            if (i == HOT / 2) step = path -> left(path);
            if (i % 4000 == 0) System.gc();
            descend(i % 97);
            if (i % 61 == 0) digest = mix(digest, digest());
        }
        print("paths", digest);
        for (int depth = 1010; depth < 1030; depth++) deep(depth);
        print("cut off", made.getStackTrace().length, digest());
    }
}
