/** Inlines Word into hot code. Each argument is a retransformation, after which it does so again. */
public class Work {
    static int step(int i) { return Word.text().charAt(i & 3); }

    static void work() {
        long sum = 0;
        for (int i = 0; i < 12_000; i++) sum += step(i);
        System.out.println(Word.text() + " " + sum);
    }

    public static void main(String[] arguments) throws Exception {
        work();
        for (String options : arguments) {
            Swap.retransform(options);
            work();
        }
        System.out.println("on the boot path: " + (ClassLoader.getPlatformClassLoader().getResource("Word.class") != null)
                + " " + (Word.class.getClassLoader() == null));
    }
}
