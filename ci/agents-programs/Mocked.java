import static org.mockito.Mockito.*;

import java.util.StringJoiner;

/** Mockito's inline mock maker attaches an agent to this VM, and mocks final classes whose code is hot. */
public class Mocked {
    static long total(Account account, int days) {
        long sum = 0;
        for (int day = 0; day < days; day++) sum += account.balance(day);
        return sum;
    }

    public static void main(String[] arguments) {
        System.out.println(total(new Account(), 3_000_000));
        Account mock = mock(Account.class), spy = spy(new Account());
        when(mock.balance(anyInt())).thenReturn(100);
        doReturn(-1).when(spy).balance(3);
        System.out.println(total(mock, 50) + " " + mock.owner() + " " + spy.owner() + " " + total(new Account(), 300_000));
        verify(mock, times(50)).balance(anyInt());
        try {
            verify(mock, never()).owner();
        } catch (AssertionError e) {
            System.out.println(e.getMessage());
        }
        StringJoiner joiner = mock(StringJoiner.class);
        when(joiner.length()).thenReturn(42);
        System.out.println(joiner.length() + " " + joiner.add("one") + " " + new StringJoiner("-").add("two").length());
    }
}

/** Debian's Mockito cannot read a class that is in a nest. */
final class Account {
    int balance(int day) { return day % 10; }
    String owner() { return "owner " + balance(3); }
}
