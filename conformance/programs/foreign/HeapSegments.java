// jdk: 21
// flags: --enable-preview

/** The same loops over an array, in a process whose profiles know little else. */
public class HeapSegments {
    public static void main(String[] arguments) throws Exception { Segments.main(new String[] {"heap"}); }
}
