import java.lang.invoke.MethodHandles;
import java.util.function.IntUnaryOperator;

/** Has more hot code than a small code cache holds, and comes back to each part of it. */
public class Crowd {
    static class Member implements IntUnaryOperator {
        final int[] table = new int[64];

        @Override
        public int applyAsInt(int value) {
            for (int step = 0; step < 4; step++) value += table[value & 63]++ % (step + 1);
            for (int step = 0; step < 4; step++) value ^= table[step] / (value | 1);
            return value;
        }
    }

    public static void main(String[] arguments) throws Exception {
        byte[] file = Crowd.class.getResourceAsStream("Crowd$Member.class").readAllBytes();
        var members = new IntUnaryOperator[300];
        for (int index = 0; index < members.length; index++) {
            Class<?> copy = MethodHandles.lookup().defineHiddenClass(file, true).lookupClass();
            members[index] = (IntUnaryOperator) copy.getDeclaredConstructor().newInstance();
        }
        for (int round = 0; round < 2; round++) {
            for (IntUnaryOperator member : members) {
                for (int call = 0; call < 400; call++) member.applyAsInt(call);
            }
        }
    }
}
