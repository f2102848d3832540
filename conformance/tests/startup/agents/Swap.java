import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.*;
import java.lang.instrument.*;
import java.security.ProtectionDomain;

/** An agent whose options are CLASS/OLD/NEW, to replace a text in that class, or CLASS/OTHER, to replace it all. */
public class Swap implements ClassFileTransformer {
    static Instrumentation agent;
    final String[] words;

    Swap(String options) { words = options.split("/"); }

    public static void premain(String options, Instrumentation instrumentation) {
        System.out.println("agent " + options);
        agent = instrumentation;
        if ("fail".equals(options)) throw new IllegalStateException("the agent failed");
        if (options == null) return;
        Swap swap = new Swap(options);
        agent.addTransformer(swap);
        if (agent.isNativeMethodPrefixSupported()) agent.setNativeMethodPrefix(swap, "wrapped_");
    }

    public static void agentmain(String options, Instrumentation instrumentation) throws Exception {
        agent = instrumentation;
        if ("fail".equals(options)) throw new IllegalStateException("the agent failed");
        retransform(options == null ? "Word/before/launch" : options);
    }

    static void retransform(String options) throws Exception {
        Swap swap = new Swap(options);
        agent.addTransformer(swap, true);
        agent.retransformClasses(Class.forName(swap.words[0]));
    }

    public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        if (!words[0].equals(name)) return null;
        if (words.length == 3) return new String(bytes, ISO_8859_1).replace(words[1], words[2]).getBytes(ISO_8859_1);
        try (InputStream other = loader.getResourceAsStream(words[1] + ".class")) {
            return new String(other.readAllBytes(), ISO_8859_1).replace(words[1], name).getBytes(ISO_8859_1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
