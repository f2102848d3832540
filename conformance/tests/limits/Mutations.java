import java.nio.file.*;
import java.util.*;
import java.util.zip.ZipFile;

/**
 * Defines and links damaged class files, without running them, and prints a line with each verdict.
 * The arguments are the first seed, the number of seeds and a class path. With -Dkeep=FOLDER it writes the files there.
 */
public class Mutations {
    /** Larger classes would only take longer. */
    static final int LARGEST = 12_000;
    static final SortedMap<String, byte[]> files = new TreeMap<>();

    /** Has its own copy of each class that the mutant needs, so that none is in another package at run time. */
    static final class Loader extends ClassLoader {
        Loader() { super(getPlatformClassLoader()); }

        Class<?> define(byte[] file) { return defineClass(null, file, 0, file.length); }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!files.containsKey(name)) return super.loadClass(name, resolve);
            Class<?> known = findLoadedClass(name);
            return known != null ? known : define(files.get(name));
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (String path : arguments[2].split(":")) {
            try (ZipFile jar = new ZipFile(path)) {
                for (var entry : Collections.list(jar.entries())) {
                    String name = entry.getName();
                    if (!name.endsWith(".class") || name.contains("-")) continue;
                    files.putIfAbsent(name.substring(0, name.length() - 6).replace('/', '.'), jar.getInputStream(entry).readAllBytes());
                }
            }
        }
        List<String> names = files.keySet().stream().filter(name -> files.get(name).length <= LARGEST).toList();
        String keep = System.getProperty("keep");
        int first = Integer.parseInt(arguments[0]);
        for (int seed = first; seed < first + Integer.parseInt(arguments[1]); seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            String name = names.get(random.nextInt(names.size())), verdict = "accepted";
            byte[] mutant = new Mutator(files.get(name), random).mutant();
            if (keep != null) Files.write(Path.of(keep, seed + ".class"), mutant);
            try {
                // This links the class, and does not initialize it.
                new Loader().define(mutant).getFields();
            } catch (LinkageError | SecurityException e) {
                verdict = e.getClass().getSimpleName() + " " + String.valueOf(e.getMessage()).replaceAll("[^ -~]+", " ");
            }
            System.out.println(seed + " " + name + " " + verdict);
        }
    }
}
