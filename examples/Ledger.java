/** A program with things for `scorch-tool explain` to find. Its argument is the number of rounds in each phase. */
public class Ledger {
    interface Entry { long cents(); }
    record Sale(long price) implements Entry { public long cents() { return price; } }
    record Refund(long price) implements Entry { public long cents() { return -price; } }
    record Fee(long base) implements Entry { public long cents() { return -base / 50; } }
    record Tax(long base) implements Entry { public long cents() { return -base / 5; } }
    record Tip(long base) implements Entry { public long cents() { return base / 10; } }
    record Interest(long base) implements Entry { public long cents() { return base / 25; } }

    static long balance(Entry[] entries) {
        long sum = 0;
        for (Entry entry : entries) {
            sum += entry.cents();
        }
        return sum;
    }

    static long audit(long[] amounts) {
        long seal = 0;
        for (long amount : amounts) {
            seal ^= stamp(Math.abs(amount), seal);
        }
        return seal;
    }

    /** It is too large to inline. */
    static long stamp(long amount, long seal) {
        long a = seal ^ 0x736f6d65L, b = amount ^ 0x646f7261L, c = seal + 0x6c796765L, d = amount - 0x74656462L;
        a += b; b = (b << 13 | b >>> 51) ^ a; c += d; d = (d << 16 | d >>> 48) ^ c;
        a += d; d = (d << 21 | d >>> 43) ^ a; c += b; b = (b << 17 | b >>> 47) ^ c;
        a += b; b = (b << 11 | b >>> 53) ^ a; c += d; d = (d << 19 | d >>> 45) ^ c;
        a += d; d = (d << 23 | d >>> 41) ^ a; c += b; b = (b << 29 | b >>> 35) ^ c;
        a += b; b = (b << 31 | b >>> 33) ^ a; c += d; d = (d << 37 | d >>> 27) ^ c;
        a += d; d = (d << 41 | d >>> 23) ^ a; c += b; b = (b << 43 | b >>> 21) ^ c;
        a += b; b = (b << 47 | b >>> 17) ^ a; c += d; d = (d << 53 | d >>> 11) ^ c;
        return a ^ b ^ c ^ d;
    }

    /** Each phase takes a branch that no earlier one took. */
    static long discount(int phase, long price) {
        if (phase == 1) return price / 2;
        if (phase == 2) return price / 3;
        if (phase == 3) return price - 99;
        if (phase == 4) return price * 9 / 10;
        if (phase == 5) return 0;
        return price;
    }

    static Entry entry(int number) {
        return switch (number % 6) {
            case 0 -> new Sale(number);
            case 1 -> new Refund(number);
            case 2 -> new Fee(number);
            case 3 -> new Tax(number);
            case 4 -> new Tip(number);
            default -> new Interest(number);
        };
    }

    public static void main(String[] arguments) {
        int rounds = arguments.length == 0 ? 30_000 : Integer.parseInt(arguments[0]);
        Entry[] entries = new Entry[600];
        java.util.Arrays.setAll(entries, Ledger::entry);
        long[] amounts = java.util.Arrays.stream(entries).limit(100).mapToLong(Entry::cents).toArray();
        long total = 0;
        for (int phase = 0; phase < 6; phase++) {
            for (int round = 0; round < rounds; round++) {
                total += discount(phase, balance(entries)) + audit(amounts);
            }
        }
        System.out.println(total);
    }
}
