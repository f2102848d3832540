import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.lang.reflect.Method;

/**
 * Defines and links each class file in a file of length-prefixed ones, and prints a line on how that went.
 * With a second argument, it prints what the class's {@code static int run(int)} returns for 0 to 7.
 */
public class Link extends ClassLoader {
    public static void main(String[] args) throws Exception {
        StringBuilder out = new StringBuilder();
        try (DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(args[0])))) {
            while (in.available() > 0) {
                byte[] bytes = in.readNBytes(in.readInt());
                try {
                    Class<?> defined = new Link().defineClass(null, bytes, 0, bytes.length);
                    defined.getFields(); // Links the class without initializing it.
                    out.append(args.length > 1 ? results(defined.getMethod("run", int.class)) : "ok");
                } catch (LinkageError | SecurityException e) {
                    out.append(e.toString().split("[\\r\\n]")[0]);
                }
                out.append('\n');
            }
        }
        System.out.print(out);
    }

    private static String results(Method run) throws Exception {
        int[] results = new int[8];
        for (int i = 0; i < results.length; i++) {
            results[i] = (int) run.invoke(null, i);
        }
        return java.util.Arrays.toString(results);
    }
}
