/** An agent wraps the natives of NativeA as NativeB does. They stay bound when it is retransformed. */
public class Wrapped {
    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        System.out.println(NativeA.named() + " " + NativeA.registered() + " " + callById());
        Swap.retransform("NativeA/before/behind");
        System.out.println(NativeA.named() + " " + NativeA.registered() + " " + callById());
    }

    /** Calls NativeA.text by the id that it got when the library was loaded. Null if the id has changed. */
    static native String callById();
}

class NativeA {
    static native int named();
    static native int registered();
    static String text() { return "before"; }
}

class NativeB {
    static native int wrapped_named();
    static native int wrapped_registered();
    static int named() { return 100 + wrapped_named(); }
    static int registered() { return 200 + wrapped_registered(); }
    static String text() { return "before"; }
}
