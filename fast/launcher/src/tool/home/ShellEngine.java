package scorch;

import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInput;
import java.io.ObjectOutput;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import jdk.jshell.execution.DirectExecutionControl;
import jdk.jshell.execution.StreamingExecutionControl;
import jdk.jshell.execution.Util;
import jdk.jshell.spi.ExecutionControl;
import jdk.jshell.spi.ExecutionControlProvider;
import jdk.jshell.spi.ExecutionEnv;

/**
 * Runs jshell's snippets in a VM of their own, as its default engine does, but without a debugger. The JDK's
 * protocol goes over a loopback socket. Each byte on the child's standard input stops the running snippet.
 */
public final class ShellEngine implements ExecutionControlProvider {
    @Override
    public String name() {
        return "scorch";
    }

    @Override
    public ExecutionControl generate(ExecutionEnv shell, Map<String, String> parameters) throws Exception {
        Path classes = Path.of(getClass().getProtectionDomain().getCodeSource().getLocation().toURI());
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            List<String> command = new ArrayList<>();
            command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
            // The class path and the module path are the user's.
            command.add("--patch-module=jdk.jshell=" + classes);
            command.add("-Xbootclasspath/a:" + classes);
            command.addAll(shell.extraRemoteVMOptions());
            command.add(Child.class.getName());
            command.add(listener.getInetAddress().getHostAddress());
            command.add(Integer.toString(listener.getLocalPort()));
            Process child = new ProcessBuilder(command).inheritIO().redirectInput(ProcessBuilder.Redirect.PIPE).start();
            Socket socket = accept(listener, child);
            child.onExit().thenRun(shell::closeDown);
            return Util.remoteInputOutput(socket.getInputStream(), socket.getOutputStream(),
                    Map.of("out", shell.userOut(), "err", shell.userErr()), Map.of("in", shell.userIn()),
                    (in, out) -> new Parent(out, in, child));
        }
    }

    private static Socket accept(ServerSocket listener, Process child) throws IOException {
        listener.setSoTimeout(100);
        while (child.isAlive()) {
            try {
                Socket socket = listener.accept();
                socket.setTcpNoDelay(true);
                return socket;
            } catch (java.net.SocketTimeoutException stillStarting) {
                // Look again whether it has failed.
            }
        }
        throw new IOException("the VM for snippets ended with exit code " + child.exitValue());
    }

    private static final class Parent extends StreamingExecutionControl {
        private final Process child;

        Parent(ObjectOutput out, ObjectInput in, Process child) {
            super(out, in);
            this.child = child;
        }

        /** jshell then loads the changed snippet as a new class. */
        @Override
        public void redefine(ClassBytecodes[] classes) throws NotImplementedException {
            throw new NotImplementedException("redefine");
        }

        @Override
        public void stop() throws EngineTerminationException {
            try {
                OutputStream requests = child.getOutputStream();
                requests.write(0);
                requests.flush();
            } catch (IOException e) {
                throw new EngineTerminationException(e.toString());
            }
        }

        @Override
        public void close() {
            super.close();
            try {
                child.getOutputStream().close();
                child.waitFor(5, TimeUnit.SECONDS);
            } catch (IOException | InterruptedException e) {
                // It is killed below.
            }
            child.destroyForcibly();
        }
    }

    /** The VM binds this only in the boot loader's copy of the class. */
    public static final class Stopper {
        public static native void stop(Thread thread, Throwable thrown);
    }

    @SuppressWarnings("removal")
    public static final class Child extends DirectExecutionControl {
        private Thread running;

        public static void main(String[] address) throws IOException {
            Child control = new Child();
            InputStream requests = System.in;
            Thread stopper = new Thread(() -> control.serveStops(requests), "JShell Stopper");
            stopper.setDaemon(true);
            stopper.start();
            Socket socket = new Socket(address[0], Integer.parseInt(address[1]));
            socket.setTcpNoDelay(true);
            Util.forwardExecutionControlAndIO(control, socket.getInputStream(), socket.getOutputStream(),
                    Map.of("out", out -> System.setOut(new PrintStream(out, true)),
                            "err", err -> System.setErr(new PrintStream(err, true))),
                    Map.of("in", System::setIn));
        }

        /** The input ends when jshell does, however it does. */
        private void serveStops(InputStream requests) {
            try {
                while (requests.read() >= 0) {
                    synchronized (this) {
                        if (running != null) {
                            Class.forName(Stopper.class.getName(), true, null)
                                    .getMethod("stop", Thread.class, Throwable.class)
                                    .invoke(null, running, new ThreadDeath());
                        }
                    }
                }
            } catch (IOException closed) {
                // As at its end.
            } catch (ReflectiveOperationException e) {
                e.printStackTrace();
            }
            System.exit(0);
        }

        @Override
        protected synchronized void clientCodeEnter() {
            running = Thread.currentThread();
        }

        @Override
        protected void clientCodeLeave() {
            try {
                synchronized (this) {
                    running = null;
                }
            } catch (ThreadDeath tooLate) {
                Thread.interrupted();
                clientCodeLeave();
            }
            System.out.flush();
            System.err.flush();
        }

        /** Stopping has also interrupted this thread, on which later snippets run. */
        private static StoppedException stopped() {
            Thread.interrupted();
            return new StoppedException();
        }

        @Override
        protected String throwConvertedInvocationException(Throwable cause) throws RunException, InternalException {
            if (cause instanceof ThreadDeath) {
                throw stopped();
            }
            return super.throwConvertedInvocationException(cause);
        }

        @Override
        protected String throwConvertedOtherException(Throwable thrown) throws RunException, InternalException {
            if (thrown instanceof ThreadDeath || thrown.getCause() instanceof ThreadDeath) {
                throw stopped();
            }
            return super.throwConvertedOtherException(thrown);
        }
    }
}
