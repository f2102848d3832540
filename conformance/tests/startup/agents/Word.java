public class Word {
    public static String text() { return "before"; }
}
