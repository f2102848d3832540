import org.codehaus.janino.SimpleCompiler;

/** The superclass of generated code. */
public abstract class Operator {
    public abstract int apply(int x);

    /** An instance of a new class with these members, in a loader of its own. */
    static Operator compile(CharSequence members) throws Exception {
        SimpleCompiler compiler = new SimpleCompiler();
        compiler.cook("public final class Generated extends Operator {" + members + "}");
        return (Operator) compiler.getClassLoader().loadClass("Generated").getConstructor().newInstance();
    }
}
