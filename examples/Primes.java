import java.util.stream.IntStream;

/** Counts primes with a stream, several times over: the rounds get faster as the JIT moves up its tiers. */
public class Primes {
    static boolean isPrime(int n) {
        return IntStream.rangeClosed(2, (int) Math.sqrt(n)).noneMatch(divisor -> n % divisor == 0);
    }

    public static void main(String[] args) {
        int limit = args.length > 0 ? Integer.parseInt(args[0]) : 300_000;
        System.out.println("Running on " + System.getProperty("java.vm.name"));
        for (int round = 1; round <= 8; round++) {
            long start = System.nanoTime();
            long count = IntStream.range(2, limit).filter(Primes::isPrime).count();
            long millis = (System.nanoTime() - start) / 1_000_000;
            System.out.printf("round %d: %d primes below %d in %d ms%n", round, count, limit, millis);
        }
    }
}
