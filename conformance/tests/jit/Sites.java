/** A call site for each way of finding targets. */
public class Sites {
    static class Base { int kept() { return 1; } int changed() { return 2; } }
    static class Heir extends Base {}
    static class Rebel extends Base { @Override int changed() { return 3; } }
    interface Shape { int sides(); }
    static class Polygon implements Shape { public int sides() { return 4; } }
    static class Square extends Polygon {}

    static int neverOverridden(Heir heir) { return heir.kept(); }
    static int oneCompiled(Base base) { return base.changed(); }
    static int oneImplementer(Shape shape) { return shape.sides(); }

    static void failEarly(int i) { if (i < 100) throw new IllegalStateException(); }
    static int inCallee(Base base) { return base.changed(); }
    static int catches(Base base, int i) {
        try { failEarly(i); } catch (IllegalStateException e) { return 0; }
        return inCallee(base);
    }

    static long spin() {
        long sum = 0;
        for (int i = 0; i < 5_000_000; i++) sum = sum * 31 + i;
        return sum;
    }

    public static void main(String[] args) {
        Heir heir = new Heir();
        Shape[] shapes = {new Polygon(), new Square()};
        Base rebel = new Rebel();
        long sum = 0;
        for (int i = 0; i < 10_000; i++) sum += heir.changed();
        for (int i = 0; i < 10_000; i++) sum += neverOverridden(heir) + oneCompiled(heir) + oneImplementer(shapes[i & 1]);
        for (int i = 0; i < 10_000; i++) sum += catches(rebel, i);
        System.out.println(sum + " " + oneCompiled(rebel) + " " + spin());
    }
}
