// last-jdk: 21
// flags: -Djava.security.manager=allow
import static support.Check.*;

import java.security.*;

@SuppressWarnings("removal")
public class Security {
    public static void main(String[] args) throws Exception {
        System.setSecurityManager(new SecurityManager() {
            public void checkExit(int status) { print("class context", getClassContext()[1]); if (status != 42) throw new SecurityException(); }
        });
        show("allowed", () -> System.getProperty("file.separator")); message("denied", () -> System.getProperty("user.home"));
        show("privilege adds no rights", () -> AccessController.doPrivileged((PrivilegedAction<String>) () -> System.getProperty("user.home")));
        show("the library's own privilege", () -> java.time.ZoneId.of("Asia/Tokyo").getRules().isFixedOffset());
        start(() -> show("in a thread", () -> System.getenv())).join();
        attempt("exit refused", () -> System.exit(1));
        System.exit(42);
    }
}
