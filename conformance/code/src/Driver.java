package scorch;

import java.io.*;
import java.lang.reflect.*;

/** Runs generated programs, each in a loader of its own. It must be on the boot class path. */
public class Driver extends ClassLoader {
    /** Only a full collection unloads classes. */
    private static final int PROGRAMS_PER_COLLECTION = 200;
    private static int programs;

    private Driver() {
        super(null);
    }

    /** Answers each request on standard input with a line. */
    public static void main(String[] args) throws Exception {
        PushbackInputStream in = new PushbackInputStream(System.in);
        for (int first; (first = in.read()) >= 0; ) {
            in.unread(first);
            System.out.println(answer(chunk(new DataInputStream(in))));
        }
    }

    private static byte[] chunk(DataInputStream in) throws IOException {
        return in.readNBytes(in.readInt());
    }

    /** A request has the JIT's options, the classes and the arguments. The answer has a word for each call. */
    static String answer(byte[] request) throws Exception {
        if (++programs % PROGRAMS_PER_COLLECTION == 0) {
            System.gc();
        }
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(request));
        Jit.configure(new String(chunk(in)));
        Driver loader = new Driver();
        Class<?> last = null;
        for (int classes = in.read(); classes > 0; classes--) {
            byte[] file = chunk(in);
            last = loader.defineClass(null, file, 0, file.length);
        }
        Method run = last.getMethod("run", int.class, long.class);
        StringBuilder line = new StringBuilder();
        while (in.available() > 0) {
            try {
                line.append(run.invoke(null, in.readInt(), in.readLong()));
            } catch (InvocationTargetException wrapper) {
                line.append(wrapper.getCause().getClass().getName().replace('.', '/'));
            }
            line.append(' ');
        }
        return line.toString();
    }
}

class Jit {
    /** The VM binds this. It replaces the -Xjit options. */
    static native void configure(String options);
}
