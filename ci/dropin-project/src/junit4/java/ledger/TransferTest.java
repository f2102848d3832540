package ledger;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

/** For Ant, and for Debian's Gradle, which is older than JUnit 5. */
public class TransferTest {
    @Test
    public void bothAccountsChange() {
        Ledger ledger = new Ledger();
        ledger.transfer("a", "b", "2.50");
        assertEquals("{a=-2.50, b=2.50}", ledger.balances().toString());
        System.out.println("tested on " + System.getProperty("java.vm.name"));
    }
}
