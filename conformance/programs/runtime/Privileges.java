// last-jdk: 21
import static support.Check.*;

import java.security.*;

/** A privileged action's caller and context count, also once they are constants in optimized code. */
@SuppressWarnings("removal")
public class Privileges {
    static final DomainCombiner COMBINER = (current, assigned) -> current;
    static final AccessControlContext CONTEXT = new AccessControlContext(AccessController.getContext(), COMBINER);
    static final PrivilegedAction<AccessControlContext> LOOK = AccessController::getContext;

    public static void main(String[] arguments) {
        hot("context", i -> AccessController.doPrivileged(LOOK, CONTEXT).getDomainCombiner() == COMBINER ? 1 : 0);
        hot("no context", i -> AccessController.doPrivileged(LOOK).getDomainCombiner() == null ? 1 : 0);
    }
}
