import java.lang.invoke.*;
import java.util.function.IntUnaryOperator;

/** The code that Races disturbs. It invites every bet and assumption that the optimizer has. */
public class WorldEngine extends Races.Engine {
    private static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    private static final MethodHandle TARGET = SITE.dynamicInvoker();

    private final WorldShape[] shapes = {new WorldShape(3), new WorldShape(3), new WorldShape(3), new WorldShape(3)};
    /** Old objects, to which young ones are tied. */
    private final WorldLink[] chains = new WorldLink[64];

    public void addSubclass(int which) {
        shapes[which] = switch (which) {
            case 0 -> WorldFive.make();
            case 1 -> WorldLocker.make();
            default -> WorldThrower.make();
        };
    }

    public void retarget() {
        SITE.setTarget(MethodHandles.constant(int.class, target + 1));
        MutableCallSite.syncAll(new MutableCallSite[] {SITE});
        target++;
    }

    public void run(int turns) throws Throwable {
        long sum = 0;
        for (int i = 0; i < turns; i++) {
            // This object is virtual, and its lock elided, wherever the frame may be deoptimized.
            WorldLink local = new WorldLink(i, null);
            synchronized (local) {
                turn(i);
                local.number++;
            }
            sum += local.number;
        }
        require(sum == turns * (turns + 1L) / 2, "a local object");
    }

    private void turn(int i) throws Throwable {
        int leastEdition = edition, leastShared = Races.sharedEdition, leastTarget = target;
        require(WorldEdition.edition() - Races.FIRST_EDITION >= leastEdition, "a redefined method");
        require(Races.Shared.edition() - Races.FIRST_EDITION >= leastShared, "a redefined method of the parent");
        require((int) TARGET.invokeExact() >= leastTarget, "a call site");

        WorldShape shape = shapes[i & 3];
        IntUnaryOperator scale = x -> shape.scale(x);
        try {
            require(scale.applyAsInt(i) == i * shape.factor, "a virtual call");
        } catch (ArithmeticException e) {
            require(shape.factor == 1 && i % 256 == 2, "an exception");
        }

        if (i % 8 == 0) {
            synchronized (chains) {
                WorldLink first = chains[i / 8 % 64];
                require(first == null || first.isIntact(), "a chain");
                chains[i / 8 % 64] = new WorldLink(i, first != null && first.length < 20 ? first : null);
            }
        }
    }

    private static void require(boolean isRight, String what) {
        if (!isRight) throw new AssertionError(what + " is wrong");
    }
}

class WorldEdition { static int edition() { return 0x12345678; } }

class WorldLink {
    int number;
    final int length;
    final int[] copy;
    final WorldLink next;

    WorldLink(int number, WorldLink next) {
        this.number = number;
        this.next = next;
        length = next == null ? 1 : next.length + 1;
        copy = new int[] {~number};
    }

    boolean isIntact() {
        return copy[0] == ~number && (next == null ? length == 1 : next.length == length - 1 && next.copy[0] == ~next.number);
    }
}

class WorldShape {
    final int factor;
    WorldShape(int factor) { this.factor = factor; }
    int scale(int x) { return 3 * x; }
}

// The factories keep the verifier from loading these early.
class WorldFive extends WorldShape {
    WorldFive() { super(5); }
    static WorldShape make() { return new WorldFive(); }
    int scale(int x) { return 5 * x; }
}

class WorldLocker extends WorldFive {
    static WorldShape make() { return new WorldLocker(); }
    synchronized int scale(int x) { return super.scale(x - 1) + 5; }
}

class WorldThrower extends WorldShape {
    WorldThrower() { super(1); }
    static WorldShape make() { return new WorldThrower(); }
    int scale(int x) { return x / Integer.signum(Math.abs(x % 256 - 2)); }
}
