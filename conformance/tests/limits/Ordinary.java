import static java.nio.charset.StandardCharsets.UTF_8;
import static support.Forge.*;

import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;
import jdk.internal.org.objectweb.asm.*;
import support.Forge;

/** Writes a small program into the folder that the argument names, in the forms that users' files take. */
public class Ordinary implements Opcodes {
    static final String MANIFEST = "META-INF/MANIFEST.MF";

    public static class Program {
        public static void premain(String options) { System.out.println("agent " + options); }

        public static void main(String[] arguments) throws Exception {
            String said = Arrays.toString(arguments) + System.getProperty("key") + Class.forName("Word").getMethod("run").invoke(null);
            System.out.println(said.length() + " " + said.hashCode() + " " + said.substring(said.length() - 5));
        }
    }

    /** A class of Java 1.1, whose method says `word` by way of a subroutine. */
    static byte[] word(String word) {
        return new Forge().withoutFrames(V1_1).type("Word", OBJECT).method(STATIC, "run", "()Ljava/lang/String;", m -> {
            Label subroutine = new Label();
            m.visitJumpInsn(JSR, subroutine);
            m.visitVarInsn(ALOAD, 1);
            ops(m, ARETURN);
            m.visitLabel(subroutine);
            m.visitVarInsn(ASTORE, 0);
            m.visitLdcInsn(word);
            m.visitVarInsn(ASTORE, 1);
            m.visitVarInsn(RET, 0);
        }).bytes();
    }

    static void jar(Path path, String front, String manifest, Map<String, byte[]> more) throws IOException {
        Map<String, byte[]> entries = new LinkedHashMap<>(Map.of(MANIFEST, manifest.getBytes(UTF_8)));
        entries.putAll(more);
        entries.put("Ordinary$Program.class", bytesOf("Ordinary$Program"));
        try (OutputStream file = new BufferedOutputStream(Files.newOutputStream(path)); ZipOutputStream zip = new ZipOutputStream(file)) {
            file.write(front.getBytes(UTF_8));
            for (var entry : entries.entrySet()) {
                ZipEntry header = new ZipEntry(entry.getKey());
                if (entry.getValue().length == 0) {
                    header.setMethod(ZipEntry.STORED);
                    header.setSize(0);
                    header.setCrc(0);
                }
                zip.putNextEntry(header);
                zip.write(entry.getValue());
            }
        }
    }

    public static void main(String[] arguments) throws IOException {
        Path folder = Files.createDirectories(Path.of(arguments[0]));
        String manifest = "Manifest-Version: 1.0\r\nMain-Class: Ordinary$Program\r\nPremain-Class: Ordinary$Program\r\n";
        Map<String, byte[]> plain = Map.of("Word.class", word("plain")), many = new HashMap<>(plain), releases = new HashMap<>(plain);
        for (int i = 0; i <= 0xffff; i++) many.put("f" + i, new byte[0]);
        for (int release : new int[] {9, 11, 99}) releases.put("META-INF/versions/" + release + "/Word.class", word("for" + release));
        String longPath = ("Class-Path: " + "missing.jar ".repeat(500) + "plain.jar").replaceAll(".{70}", "$0\r\n ");

        jar(folder.resolve("plain.jar"), "", manifest, plain);
        jar(folder.resolve("unix.jar"), "", manifest.replace("\r", ""), plain);
        jar(folder.resolve("long-path.jar"), "", manifest + longPath + "\r\n", Map.of());
        jar(folder.resolve("zip64.jar"), "", manifest, many);
        jar(folder.resolve("releases.jar"), "", manifest + "Multi-Release: true\r\n", releases);
        jar(folder.resolve("script.jar"), "#!/bin/sh\nexec java -jar \"$0\" \"$@\"\n", manifest, plain);
        Files.writeString(folder.resolve("arguments"), String.join("\r\n",
            "# options", "-Dkey=\"" + "long ".repeat(50_000) + "\\", "  end\"", "", "-jar \"" + folder + "/plain.jar\"", "gr\u00fc\u00dfe"));
        Files.writeString(folder.resolve("options"), "-Xss2m\r\n-Dkey='two words'\r\n");
    }
}
