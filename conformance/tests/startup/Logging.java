import java.io.IOException;
import java.net.URL;
import java.nio.file.*;
import java.security.*;

/** Runs the class Main of a folder in a loader that prints what it defines. */
public class Logging extends ClassLoader {
    private final Path folder;
    private final URL source;

    Logging(String folder) throws IOException {
        super(null);
        this.folder = Path.of(folder);
        source = new URL(System.getProperty("source", "file:" + folder));
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        System.out.println("loading " + name);
        try {
            byte[] bytes = Files.readAllBytes(folder.resolve(name.replace('.', '/') + ".class"));
            return defineClass(name, bytes, 0, bytes.length, new ProtectionDomain(new CodeSource(source, (CodeSigner[]) null), null));
        } catch (IOException e) {
            throw new ClassNotFoundException(name);
        }
    }

    public static void main(String[] args) throws Exception {
        try {
            new Logging(args[0]).loadClass("Main").getMethod("main", String[].class).invoke(null, (Object) args);
        } catch (LinkageError e) {
            System.out.println(e.getClass());
        }
    }
}
