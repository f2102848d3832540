import java.io.File;
import java.util.*;
import org.jacoco.core.tools.ExecFileLoader;

/** Prints the probes of Covered in one of JaCoCo's files. */
public class Coverage {
    public static void main(String[] arguments) throws Exception {
        ExecFileLoader file = new ExecFileLoader();
        file.load(new File(arguments[0]));
        file.getExecutionDataStore().getContents().stream()
                .map(data -> data.getName() + " " + data.getId() + " " + Arrays.toString(data.getProbes()))
                .filter(line -> line.startsWith("Covered")).sorted().forEach(System.out::println);
    }
}
