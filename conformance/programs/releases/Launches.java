// jdk: 25
import static support.Check.*;

import java.nio.file.*;
import java.util.*;

/** The launcher's source programs, and the options that JDK 17 lacks. Each case starts this VM again. */
public class Launches {
    static void launch(String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(ProcessHandle.current().info().command().get()));
        command.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        Process process = builder.start();
        print(arguments[0], process.inputReader().lines().limit(2).toList(), process.waitFor());
    }

    static class Finalizable {
        static volatile boolean isFinalized;

        @SuppressWarnings("removal")
        protected void finalize() { isFinalized = true; }

        static void main() {
            var reference = new java.lang.ref.PhantomReference<>(new Finalizable(), null);
            print("collected and finalized", afterCollections(() -> reference.refersTo(null)), isFinalized);
        }
    }

    static class Restricted {
        static void main() throws Exception {
            attempt("a library", () -> System.loadLibrary("missing"));
            var field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            field.setAccessible(true);
            attempt("Unsafe", () -> field.getType().getMethod("allocateMemory", long.class).invoke(field.get(null), 0L));
        }
    }

    public static void main(String[] args) throws Exception {
        Files.writeString(Path.of("Main.java"), "void main(String[] args) { IO.println(parts.Part.twice(List.of(args))); }");
        Files.writeString(Files.createDirectory(Path.of("parts")).resolve("Part.java"),
            "package parts; public class Part { public static String twice(Object it) { return it + \" \" + it; } }");
        launch("Main.java", "a", "b");

        String path = "--class-path=" + System.getProperty("java.class.path");
        launch("--finalization=enabled", path, "Launches$Finalizable");
        launch("--finalization=disabled", path, "Launches$Finalizable");
        launch("--illegal-native-access=deny", "--sun-misc-unsafe-memory-access=deny", path, "Launches$Restricted");
        launch("--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow", path, "Launches$Restricted");
        for (String option : List.of("--finalization=no", "--illegal-native-access=no", "--sun-misc-unsafe-memory-access=no")) {
            launch(option, "-version");
        }
    }
}
