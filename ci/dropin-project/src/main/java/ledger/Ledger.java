package ledger;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

public class Ledger {
    private static final class Entry {
        final String account;
        final BigDecimal amount;

        Entry(String account, BigDecimal amount) {
            this.account = account;
            this.amount = amount;
        }
    }

    private final List<Entry> entries = new ArrayList<>();

    public void transfer(String from, String to, String amount) {
        BigDecimal value = new BigDecimal(amount);
        if (value.signum() <= 0) {
            throw new IllegalArgumentException("not positive: " + amount);
        }
        entries.add(new Entry(from, value.negate()));
        entries.add(new Entry(to, value));
    }

    public Map<String, BigDecimal> balances() {
        return entries.stream().collect(Collectors.toMap(e -> e.account, e -> e.amount, BigDecimal::add, TreeMap::new));
    }

    public static void main(String[] arguments) {
        Ledger ledger = new Ledger();
        ledger.transfer("bank", "rent", "900.00");
        ledger.transfer("bank", "food", "12.50");
        System.out.println(ledger.balances() + " on " + System.getProperty("java.vm.name"));
    }
}
