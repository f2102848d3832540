package ledger;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.math.BigDecimal;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Test;

class LedgerTest {
    private final Ledger ledger = new Ledger();

    @RepeatedTest(10)
    void balancesSumToZero(RepetitionInfo repetition) {
        for (int i = 1; i <= 100 * repetition.getCurrentRepetition(); i++) {
            ledger.transfer("a" + i % 7, "b" + i % 11, i + ".25");
        }
        assertEquals(0, ledger.balances().values().stream().reduce(BigDecimal.ZERO, BigDecimal::add).signum());
    }

    @Test
    void aNegativeAmountIsRefused() {
        System.out.println("tested on " + System.getProperty("java.vm.name"));
        assertThrows(IllegalArgumentException.class, () -> ledger.transfer("a", "b", "-1"));
    }
}
