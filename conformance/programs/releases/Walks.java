// jdk: 25
import static java.lang.StackWalker.Option.*;
import static support.Check.*;

import java.util.*;

/** Walks that need several batches of frames, with and without their methods. Its `main` is an instance method. */
public class Walks {
    static Object below(int depth, Value walk) throws Throwable { return depth == 0 ? walk.get() : below(depth - 1, walk); }

    void main() {
        for (int depth : new int[] {0, 4, 5, 6, 7, 40, 600}) {
            show("frames " + depth, () -> below(depth, () -> StackWalker.getInstance(Set.of(), 3).walk(frames -> frames.count())));
            show("classes " + depth, () -> below(depth, () -> StackWalker.getInstance(Set.of(DROP_METHOD_INFO, RETAIN_CLASS_REFERENCE))
                .walk(frames -> frames.map(frame -> frame.getDeclaringClass().getName()).toList().hashCode())));
        }
        show("parts", () -> StackWalker.getInstance(RETAIN_CLASS_REFERENCE).walk(frames -> frames
            .map(frame -> List.of(frame.getMethodName(), frame.getMethodType(), frame.getByteCodeIndex(), frame.isNativeMethod(), frame)).toList()));
        show("hidden", () -> StackWalker.getInstance(SHOW_HIDDEN_FRAMES).walk(frames -> frames.map(StackWalker.StackFrame::getMethodName).toList()));
        show("no methods", () -> StackWalker.getInstance(DROP_METHOD_INFO).walk(frames -> frames.findFirst().get().getMethodName()));
        show("no classes", () -> StackWalker.getInstance().walk(frames -> frames.findFirst().get().getDeclaringClass()));
    }
}
