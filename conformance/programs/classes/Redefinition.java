// flags: --add-exports=java.instrument/sun.instrument=ALL-UNNAMED
// hotspot: -Xint
// HotSpot 17 sometimes gives other results once it has compiled these calls.
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static support.Check.*;

import java.io.*;
import java.lang.annotation.*;
import java.lang.instrument.*;
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.lang.reflect.*;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;
import java.util.jar.*;

/** java.lang.instrument. A class whose name ends in a letter after A is another version of the one in A. */
public class Redefinition {
    static Instrumentation agent;

    public static void agentmain(String options, Instrumentation instrumentation) { agent = instrumentation; }

    public static void main(String[] arguments) throws Throwable {
        Manifest manifest = new Manifest();
        for (String line : List.of("Manifest-Version 1.0", "Launcher-Agent-Class Redefinition",
                "Can-Redefine-Classes true", "Can-Retransform-Classes true")) {
            manifest.getMainAttributes().putValue(line.split(" ")[0], line.split(" ")[1]);
        }
        new JarOutputStream(new FileOutputStream("agent.jar"), manifest).close();
        sun.instrument.InstrumentationImpl.loadAgent("agent.jar");

        everyWayToCall();
        oldFrames();
        annotations();
        refusals();
        race();
        retransformation();
        libraryClasses();
        oldClassFiles();
        unloading();
        queries();
    }

    static byte[] replace(byte[] bytes, String old, String text) {
        return new String(bytes, ISO_8859_1).replace(old, text).getBytes(ISO_8859_1);
    }

    static byte[] file(String name) throws IOException {
        try (InputStream in = Redefinition.class.getResourceAsStream(name + ".class")) { return in.readAllBytes(); }
    }

    static ClassDefinition version(Class<?> type, char letter) throws IOException {
        String name = type.getName().substring(0, type.getName().length() - 1) + letter;
        return new ClassDefinition(type, replace(file(name), name, type.getName()));
    }

    static void become(Class<?> type, char letter) throws Exception { agent.redefineClasses(version(type, letter)); }

    static final MethodHandle CONSTANT;
    static {
        try {
            CONSTANT = MethodHandles.lookup().findStatic(EditedA.class, "plain", MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static void everyWayToCall() throws Throwable {
        EditedA[] objects = {new EditedA(), new EditedHeir(), new EditedA() { public int getAsInt() { return 77; } }};
        MethodHandle virtual = MethodHandles.lookup().findVirtual(EditedA.class, "getAsInt", MethodType.methodType(int.class));
        Method reflected = EditedA.class.getDeclaredMethod("plain", int.class);
        IntSupplier lambda = objects[0].lambda();
        EditedFaceA face = new EditedFaceA() {};
        Round round = i -> {
            EditedA object = objects[i % 3];
            long digest = mix(EditedA.plain(i), object.getAsInt());
            digest = mix(digest, ((IntSupplier) object).getAsInt() + new EditedA().made + face.answer());
            digest = mix(digest, (int) CONSTANT.invokeExact(i) + (int) virtual.invokeExact(object));
            digest = mix(digest, (int) reflected.invoke(null, i) + lambda.getAsInt() + object.lambda().getAsInt());
            return mix(digest, Double.hashCode(object.wide(i, 2, 3, 4, 5, 6, 7, 8L, 9.5)) + object.text(i & 1).hashCode());
        };
        for (char letter : "ABAB".toCharArray()) {
            agent.redefineClasses(version(EditedA.class, letter), version(EditedFaceA.class, letter));
            print("version " + letter, EditedA.plain(1), objects[1].text(1), face.answer(), EditedA.initializations);
            long digest = 0;
            for (int i = 0; i < HOT / 4; i++) digest = mix(digest, round.run(i));
            print("all calls", digest);
            System.gc();
        }
        print("a new subclass", new EditedA() {}.getAsInt());
        become(EditedLateA.class, 'B');
        print("redefined before initialization", EditedLateA.value);
        become(EditedNativeA.class, 'B');
        show("no longer native", EditedNativeA::value);
        become(EditedNativeA.class, 'A');
        show("native again", EditedNativeA::value);
    }

    static void oldFrames() throws Throwable {
        Throwable earlier = EditedLoopA.trace();
        print("a loop", EditedLoopA.loop(3 * HOT, () -> { become(EditedLoopA.class, 'B'); System.gc(); return 0; }));
        print("the next call", EditedLoopA.loop(10, () -> 0));
        print("traces", earlier.getStackTrace()[0].getMethodName(), EditedLoopA.trace().getStackTrace()[0]);
        hot("a frame that is inlined", i -> EditedLoopA.around(() -> {
            if (i == HOT - 10) become(EditedLoopA.class, 'A');
            return 0;
        }));
    }

    static void annotations() throws Throwable {
        Method before = EditedNotedA.class.getDeclaredMethod("noted", int.class);
        become(EditedNotedA.class, 'B');
        Method between = EditedNotedA.class.getDeclaredMethod("noted", int.class);
        print("class", EditedNotedA.class.getAnnotation(EditedNote.class).value());
        print("field", EditedNotedA.class.getDeclaredField("field").getAnnotation(EditedNote.class).numbers());
        print("result type", between.getAnnotatedReturnType().getAnnotation(EditedNote.class).value());
        print("exceptions", (Object) between.getExceptionTypes());
        become(EditedNotedA.class, 'A');
        for (Method method : List.of(before, between, EditedNotedA.class.getDeclaredMethod("noted", int.class))) {
            EditedNote note = method.getAnnotation(EditedNote.class);
            print("parsed late", note.value(), note.numbers(), note.policy(), method.getParameterAnnotations()[0].length);
        }
    }

    static void refusals() throws Throwable {
        for (char letter : "BCDEFGHIJ".toCharArray()) message("version " + letter, () -> become(EditedRuleA.class, letter));
        byte[] same = file("EditedRuleA"), future = same.clone();
        future[7] = 99;
        byte[][] files = {file("EditedLateA"), Arrays.copyOf(same, 40), future, replace(same, "\u0010{\u00ac", "\u0010{\u00b0")};
        for (byte[] bytes : files) attempt("a bad file", () -> agent.redefineClasses(new ClassDefinition(EditedRuleA.class, bytes)));
        attempt("one of two", () -> agent.redefineClasses(version(EditedA.class, 'A'), version(EditedRuleA.class, 'B')));
        print("neither has changed", EditedA.plain(1), new EditedRuleA().value());
        Runnable hidden = () -> {};
        for (Class<?> type : List.of(int.class, String[].class, hidden.getClass(), String.class)) {
            attempt("modifiable: " + agent.isModifiableClass(type), () -> agent.retransformClasses(type));
        }
    }

    static volatile int least;
    static volatile boolean isOver;

    /** Once a redefinition has returned, no thread may start the old code, inlined or not. */
    static void race() throws Throwable {
        Action watch = () -> {
            while (!isOver) {
                for (int i = 0; i < 2000; i++) {
                    int expected = least;
                    if (EditedRaceA.number() < expected) throw new AssertionError("old code after version " + expected);
                }
                Thread.yield();
            }
        };
        Thread[] watchers = {start(watch), start(watch)};
        byte[] bytes = file("EditedRaceA");
        for (char number = 1; number <= 25; number++) {
            agent.redefineClasses(new ClassDefinition(EditedRaceA.class, replace(bytes, "\u0011\u0070\u0000", "\u0011\u0070" + number)));
            least = 0x7000 + number;
            Thread.sleep(number % 6 * 2);
        }
        isOver = true;
        for (Thread watcher : watchers) watcher.join();
        print("after the race", EditedRaceA.number());
    }

    static ClassFileTransformer replacing(String className, String old, String text) {
        return new ClassFileTransformer() {
            public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
                if (!className.equals(name)) return null;
                print("transforming " + name, loader != null, loaded, domain != null);
                return replace(bytes, old, text);
            }
        };
    }

    static void retransformation() throws Throwable {
        ClassFileTransformer second = replacing("EditedText", "two", "2nd"), third = replacing("EditedText", "three", "third");
        agent.addTransformer(second, true);
        agent.addTransformer(replacing("EditedText", "one", "1st"));
        print("loaded", EditedText.text());
        agent.addTransformer(third, true);
        agent.retransformClasses(EditedText.class);
        print("with a third", EditedText.text());
        agent.removeTransformer(second);
        agent.retransformClasses(EditedText.class);
        print("without the second", EditedText.text());
        agent.removeTransformer(third);
        agent.retransformClasses(EditedText.class, EditedText.class);
        print("with the first", EditedText.text());
    }

    static void libraryClasses() throws Throwable {
        Round round = i -> Boolean.toString(i % 2 == 0).hashCode() + new Object().toString().indexOf('#');
        ClassFileTransformer[] transformers = {
            replacing("java/lang/Boolean", "\u0000\u0004true", "\u0000\u0004sure"),
            replacing("java/lang/Object", "\u0001\u0000\u0001@", "\u0001\u0000\u0001#"),
            replacing("java/util/UnknownFormatFlagsException", "Flags = ", "Flags : "),
        };
        hot("the library", round);
        for (ClassFileTransformer transformer : transformers) agent.addTransformer(transformer, true);
        agent.retransformClasses(Boolean.class, Object.class);
        hot("the library, changed", round);
        print("a boot class that is loaded now", new UnknownFormatFlagsException("x").getMessage());
        print("java.base reads the agent", Object.class.getModule().canRead(Redefinition.class.getModule()));
        for (ClassFileTransformer transformer : transformers) agent.removeTransformer(transformer);
        agent.retransformClasses(Boolean.class, Object.class);
        hot("the library, restored", round);
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static Object text(Class<?> type) throws ReflectiveOperationException {
        Method method = type.getDeclaredMethod("text");
        method.setAccessible(true);
        return method.invoke(null);
    }

    static void oldClassFiles() throws Throwable {
        byte[] bytes = file("EditedText");
        bytes[7] = 49;
        Class<?> type = new Loader().define(bytes);
        agent.redefineClasses(new ClassDefinition(type, replace(bytes, "two", "TWO")));
        print("version 49", text(type));
        attempt("unverifiable", () -> agent.redefineClasses(new ClassDefinition(type, replace(bytes, "\u00b0\u0000\u0000", "\u00ac\u0000\u0000"))));
    }

    static WeakReference<Class<?>> redefinedAndDropped() throws Throwable {
        byte[] bytes = file("EditedText");
        Class<?> type = new Loader().define(bytes);
        for (String word : List.of("bis", "ter")) {
            agent.redefineClasses(new ClassDefinition(type, replace(bytes, "two", word)));
            print("mortal", text(type), List.of(agent.getInitiatedClasses(type.getClassLoader())).contains(type));
        }
        return new WeakReference<>(type);
    }

    static void unloading() throws Throwable {
        WeakReference<Class<?>> type = redefinedAndDropped();
        print("unloaded", afterCollections(() -> type.get() == null));
    }

    static void queries() throws Throwable {
        List<Class<?>> all = Arrays.asList((Class<?>[]) agent.getAllLoadedClasses());
        print("loaded", all.contains(EditedA.class), all.contains(int[].class), all.contains(int.class));
        print("size", agent.getObjectSize(new long[100]) - agent.getObjectSize(new long[0]));
        try (JarOutputStream jar = new JarOutputStream(new FileOutputStream("boot.jar"))) {
            jar.putNextEntry(new JarEntry("EditedBoot.class"));
            jar.write(replace(file("EditedText"), "EditedText", "EditedBoot"));
        }
        show("not yet on the boot path", () -> Class.forName("EditedBoot", true, null));
        agent.appendToBootstrapClassLoaderSearch(new JarFile("boot.jar"));
        show("on the boot path", () -> text(Class.forName("EditedBoot", true, null)));
    }
}

class EditedA implements IntSupplier {
    static int initializations = 1;
    final int made;
    EditedA() { made = 10; }
    static int plain(int i) { return i + 1; }
    public int getAsInt() { return hidden(); }
    private int hidden() { return 2; }
    IntSupplier lambda() { return () -> made + 3; }
    synchronized double wide(int a, int b, int c, int d, int e, int f, int g, long h, double x) { return a + g + h + x; }
    String text(int i) { return "first " + i; }
}

/** Its methods and constants are in another order. */
class EditedB implements IntSupplier {
    static int initializations = 2;
    final int made;
    String text(int i) { return i + " second"; }
    synchronized double wide(int a, int b, int c, int d, int e, int f, int g, long h, double x) { return a * f - h * x; }
    IntSupplier lambda() { return () -> made + 300_000; }
    private int hidden() { return 200_000; }
    public int getAsInt() { return -hidden(); }
    static int plain(int i) { return Integer.reverse(i); }
    EditedB() { made = 1_000_000; }
}

class EditedHeir extends EditedA { String text(int i) { return super.text(i).toUpperCase(); } }

interface EditedFaceA { default int answer() { return 1; } }
interface EditedFaceB { default int answer() { return 42; } }

class EditedLateA { static int value = 1; }
class EditedLateB { static int value = 2; }

class EditedNativeA { static native int value(); }
class EditedNativeB { static int value() { return 5; } }

class EditedLoopA {
    static int step() { return 1; }
    static Throwable trace() { return new Throwable(); }
    static long around(Callable<?> inner) throws Exception { inner.call(); return 100 + step(); }
    static String loop(int count, Callable<?> halfway) throws Exception {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            if (i == count / 2) halfway.call();
            sum += step();
        }
        try {
            // None of this has been linked by the time of the redefinition.
            return new StringJoiner("/").add("old " + sum).add(List.<String>of().get(0)).toString();
        } catch (IndexOutOfBoundsException e) {
            return "old " + sum + " in " + new Throwable().getStackTrace()[0].getMethodName();
        }
    }
}

class EditedLoopB {
    static String loop(int count, Callable<?> halfway) { return "new"; }
    static long around(Callable<?> inner) throws Exception { inner.call(); return 5000 + step(); }
    static Throwable trace() { return new Throwable(); }
    static int step() { return 1000; }
}

@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.FIELD, ElementType.METHOD, ElementType.PARAMETER, ElementType.TYPE_USE})
@interface EditedNote {
    String value();
    double[] numbers() default {};
    RetentionPolicy policy() default RetentionPolicy.SOURCE;
}

class EditedNotedA {
    int field;
    @EditedNote("first") int noted(int i) { return 0; }
}

@EditedNote("class")
class EditedNotedB {
    @EditedNote(value = "field", numbers = {0.5, -1e9}) int field = 1 << 20;
    @EditedNote(value = "second", numbers = 2.5, policy = RetentionPolicy.CLASS)
    int noted(@EditedNote("parameter") int i) throws IOException { return "other constants".length(); }
}

class EditedRuleA { int field; int value() { return 123; } }
class EditedRuleB { int field, added; int value() { return 0; } }
class EditedRuleC { long field; int value() { return 0; } }
class EditedRuleD { int field; int value() { return 0; } private static void added() {} }
class EditedRuleE { int field; }
class EditedRuleF { int field; public int value() { return 0; } }
class EditedRuleG extends Random { int field; int value() { return 0; } }
class EditedRuleH implements Cloneable { int field; int value() { return 0; } }
final class EditedRuleI { int field; int value() { return 0; } }
class EditedRuleJ { int field; int value() { return 0; } static class Member {} }

class EditedRaceA { static int number() { return 0x7000; } }

class EditedText { static String text() { return "one two three"; } }
