import static net.bytebuddy.matcher.ElementMatchers.*;

import java.lang.instrument.Instrumentation;
import java.util.UUID;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.agent.ByteBuddyAgent;
import net.bytebuddy.agent.builder.*;
import net.bytebuddy.asm.Advice;
import net.bytebuddy.dynamic.loading.ClassReloadingStrategy;
import net.bytebuddy.implementation.FixedValue;

/** Byte Buddy attaches to this VM from a child process, and changes hot code of the program and of the JDK. */
public class Advised {
    static class Price { int of(int i) { return i % 7; } }

    static class Doubling {
        @Advice.OnMethodExit static void exit(@Advice.Return(readOnly = false) int result) { result *= 2; }
    }

    static void work(String label) {
        long sum = 0;
        for (int i = 0; i < 2_000_000; i++) sum += new Price().of(i) + 1000L * new UUID(i, 0).version();
        System.out.println(label + " " + sum);
    }

    public static void main(String[] arguments) throws Exception {
        work("plain");
        Instrumentation instrumentation = ByteBuddyAgent.install();
        ResettableClassFileTransformer transformer = new AgentBuilder.Default()
                .disableClassFormatChanges().ignore(none())
                .with(AgentBuilder.RedefinitionStrategy.RETRANSFORMATION)
                .with(AgentBuilder.Listener.StreamWriting.toSystemOut().withErrorsOnly())
                .type(is(Price.class).or(is(UUID.class)))
                .transform(new AgentBuilder.Transformer.ForAdvice().include(Advised.class.getClassLoader())
                        .advice(named("of").or(named("version")), Doubling.class.getName()))
                .installOn(instrumentation);
        work("advised");
        transformer.reset(instrumentation, AgentBuilder.RedefinitionStrategy.RETRANSFORMATION);
        work("reset");
        new ByteBuddy().redefine(Price.class).method(named("of")).intercept(FixedValue.value(9)).make()
                .load(Advised.class.getClassLoader(), ClassReloadingStrategy.fromInstalledAgent());
        work("reloaded");
    }
}
