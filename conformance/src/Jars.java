import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.nio.file.FileSystem;
import java.util.*;
import javax.tools.*;

/** Reads lines of a folder of sources, a tab and a jar to make of them. Answers each with a line of errors. */
public class Jars {
    public static void main(String[] args) throws IOException {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = javac.getStandardFileManager(null, null, StandardCharsets.UTF_8);
        files.setLocationFromPaths(StandardLocation.CLASS_PATH, List.of());
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String request; (request = requests.readLine()) != null; ) {
            String[] paths = request.split("\t");
            StringWriter errors = new StringWriter();
            boolean compiled;
            try (FileSystem jar = FileSystems.newFileSystem(Path.of(paths[1]), Map.of("create", "true"))) {
                files.setLocationFromPaths(StandardLocation.CLASS_OUTPUT, List.of(jar.getPath("/")));
                var sources = files.getJavaFileObjects(new File(paths[0]).listFiles());
                List<String> options = List.of("-proc:none", "-nowarn", "-Xlint:none", "-Xmaxerrs", "8");
                compiled = javac.getTask(errors, files, null, options, null, sources).call();
            }
            System.out.println(compiled ? "" : "javac failed:\t" + errors.toString().replace('\n', '\t'));
        }
    }
}
