import java.nio.file.Files;
import java.nio.file.Path;
import jdk.jshell.JShell;

/** Does what Ctrl-C does in jshell. */
public class Stop {
    public static void main(String[] arguments) throws Exception {
        try (JShell shell = JShell.builder().executionEngine("scorch").build()) {
            shell.eval("int kept = 42;");
            Thread stopper = new Thread(() -> {
                while (!Files.exists(Path.of("started"))) {
                    Thread.yield();
                }
                shell.stop();
            });
            stopper.start();
            shell.eval("for (new java.io.File(\"started\").mkdir(); kept > 0; ) {}");
            System.out.println("kept " + shell.eval("kept").get(0).value());
        }
    }
}
