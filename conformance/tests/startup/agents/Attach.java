import com.sun.tools.attach.VirtualMachine;
import java.nio.file.*;
import java.nio.file.attribute.PosixFilePermissions;

/** Attaches to its own VM and loads the agent in the jar. With a second argument, tries what may go wrong. */
public class Attach {
    public static void main(String[] arguments) throws Exception {
        String jar = arguments[0], id = Long.toString(ProcessHandle.current().pid());
        Path socket = Path.of("/tmp/.java_pid" + id);
        System.err.println("socket " + socket);
        Work.work();
        VirtualMachine vm = VirtualMachine.attach(id);
        vm.loadAgent(jar, "Word/before/loaded");
        Work.work();
        System.out.println(PosixFilePermissions.toString(Files.getPosixFilePermissions(socket)));
        if (arguments.length == 1) return;

        for (String[] agent : new String[][] {{jar + ".missing", null}, {jar, "fail"}}) {
            try {
                vm.loadAgent(agent[0], agent[1]);
            } catch (Exception e) {
                System.out.println(e);
            }
        }
        try {
            vm.loadAgentLibrary("missing");
        } catch (Exception e) {
            System.out.println(e.getClass());
        }
        Files.delete(socket);
        VirtualMachine.attach(id).loadAgent(jar, "Word/loaded/second");
        Work.work();
    }
}
