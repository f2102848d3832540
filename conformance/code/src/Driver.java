import java.io.*;
import java.lang.reflect.*;

/** Reads programs with their arguments from standard input, and prints a line of outcomes for each. */
public class Driver extends ClassLoader {
    public static void main(String[] args) throws Exception {
        DataInputStream in = new DataInputStream(System.in);
        for (int classes; (classes = in.read()) > 0; ) {
            Driver loader = new Driver();
            Class<?> last = null;
            for (; classes > 0; classes--) {
                byte[] file = in.readNBytes(in.readInt());
                last = loader.defineClass(null, file, 0, file.length);
            }
            Method run = last.getMethod("run", int.class, long.class);
            StringBuilder line = new StringBuilder();
            for (int calls = in.readInt(); calls > 0; calls--) {
                try {
                    line.append(run.invoke(null, in.readInt(), in.readLong()));
                } catch (InvocationTargetException wrapper) {
                    line.append(wrapper.getCause().getClass().getName().replace('.', '/'));
                }
                line.append(' ');
            }
            System.out.println(line);
        }
    }
}
