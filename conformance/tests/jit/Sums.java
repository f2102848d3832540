/** Has a loop that can be vectorized. */
public class Sums {
    static int sum(int[] terms) {
        int sum = 0;
        for (int term : terms) sum += term;
        return sum;
    }

    public static void main(String[] args) {
        int[] terms = new int[100];
        for (int i = 0; i < 10_000; i++) terms[i % 100] += sum(terms) + i;
        System.out.println(sum(terms));
    }
}
