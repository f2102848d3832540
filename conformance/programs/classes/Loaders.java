// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static support.Check.*;
import static support.Forge.*;

import java.util.*;
import java.util.concurrent.*;
import support.Forge;

public class Loaders {
    static class Recording extends Forge {
        final List<String> asked = new ArrayList<>();
        Class<?> known(String name) { return findLoadedClass(name); }

        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("java.")) asked.add(name);
            return switch (name) {
                case "Null" -> null;
                case "Other" -> String.class;
                case "Throws" -> throw new IllegalStateException();
                default -> super.loadClass(name, resolve);
            };
        }
    }

    static class Racing extends ClassLoader {
        static { registerAsParallelCapable(); }
        final CyclicBarrier barrier = new CyclicBarrier(4);
        Object define(byte[] bytes) throws Exception {
            barrier.await();
            try { return defineClass("Raced", bytes, 0, bytes.length).getName(); } catch (LinkageError e) { return "lost"; }
        }
    }

    public static void main(String[] args) throws Exception {
        Recording loader = new Recording();
        loader.type(INTERFACE, "Face", OBJECT); loader.type("Parent", OBJECT); loader.type("Child", "Parent", "Face").field(0, "f", "LUnused;");
        print("array class", Class.forName("[[LChild;", false, loader).getClassLoader() == loader, new TreeSet<>(loader.asked));
        Class.forName("Child", true, loader); Class.forName("Loaders", false, loader);
        print("each name is asked once", loader.asked.size());
        print("initiating loader", loader.known("Loaders"), loader.known("Unused"));
        for (String name : List.of("Null", "Other", "Throws")) {
            show("forName " + name, () -> Class.forName(name, false, loader));
            show("resolving " + name, loader.function("()V", m -> { create(m, name); ops(m, RETURN); }));
        }
        loader.type("Often", OBJECT).method(STATIC, "run", "(LChild;)V", m -> ops(m, RETURN));
        var often = Class.forName("Often", true, loader).getMethod("run", Class.forName("Child", false, loader));
        loader.asked.clear();
        for (int i = 0; i < 40; i++) often.invoke(null, (Object) null);
        print("a generated accessor asks again", loader.asked.contains("Often"), loader.asked.contains("Child"));
        show("reserved package", () -> loader.define(null, new Forge().type("java/lang/Intruder", OBJECT).bytes()));
        Racing racing = new Racing();
        byte[] bytes = new Forge().type("Raced", OBJECT).bytes();
        var results = new PriorityBlockingQueue<>();
        inParallel(4, () -> results.add(racing.define(bytes)));
        print("one definition wins", results.stream().sorted().toList());
    }
}
