import harness.*;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

/**
 * An echo server with a virtual thread for each connection. The connections come from a second process on loopback,
 * which runs on the JDK's own VM whichever is measured, and uses one thread.
 */
public final class Echo implements Workload {
    private static final int MESSAGE = 64;
    /** The client ends after this time, whatever has become of the server. */
    private static final int LONGEST_MINUTES = 10;

    private ServerSocket listener;
    private Process client;
    private BufferedReader answers;
    private int rounds;

    public static void main(String[] args) {
        Harness.run(new Echo(), args);
    }

    @Override
    public void setUp(Config config) throws IOException {
        int connections = config.scale(100, 10_000, 10_000);
        rounds = config.scale(2, 5, 50);
        listener = new ServerSocket(0, 4096, InetAddress.getLoopbackAddress());
        Thread.startVirtualThread(() -> {
            try {
                for (int i = 0; i < connections; i++) {
                    Socket socket = listener.accept();
                    Thread.startVirtualThread(() -> serve(socket));
                }
            } catch (IOException failure) {
                fail(failure);
            }
        });
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        client = new ProcessBuilder(
                        java, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"),
                        Client.class.getName(), "" + listener.getLocalPort(), "" + connections, "" + config.seed())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        answers = client.inputReader();
        ask(0);
    }

    private static void serve(Socket socket) {
        try (socket) {
            InputStream in = socket.getInputStream();
            OutputStream out = socket.getOutputStream();
            byte[] buffer = new byte[MESSAGE];
            for (int length; (length = in.read(buffer)) > 0; ) {
                out.write(buffer, 0, length);
            }
        } catch (IOException failure) {
            fail(failure);
        }
    }

    private static void fail(IOException failure) {
        failure.printStackTrace();
        System.exit(1);
    }

    /** Has the client send so many messages on each connection. Gives its digest of the echoes. */
    private long ask(int rounds) throws IOException {
        client.getOutputStream().write(rounds);
        client.getOutputStream().flush();
        String answer = answers.readLine();
        if (answer == null) {
            throw new IOException("the client has ended");
        }
        return Long.parseLong(answer);
    }

    @Override
    public void iterate(Checksum sum) throws IOException {
        sum.add(ask(rounds));
    }

    @Override
    public void tearDown() throws IOException, InterruptedException {
        client.getOutputStream().close();
        client.waitFor();
        listener.close();
    }

    /** Takes the port, the number of connections and a seed. Each byte of its input asks for so many rounds. */
    public static final class Client {
        public static void main(String[] args) throws IOException {
            Thread.ofPlatform().daemon().start(() -> {
                try {
                    TimeUnit.MINUTES.sleep(LONGEST_MINUTES);
                } catch (InterruptedException unexpected) {
                    // Ending early is all that is left to do.
                }
                System.exit(1);
            });
            var server = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]));
            SocketChannel[] channels = new SocketChannel[Integer.parseInt(args[1])];
            for (int i = 0; i < channels.length; i++) {
                channels[i] = SocketChannel.open(server);
            }
            for (int rounds; (rounds = System.in.read()) >= 0; ) {
                System.out.println(exchange(channels, rounds, Long.parseLong(args[2])));
            }
        }

        private static long exchange(SocketChannel[] channels, int rounds, long value) throws IOException {
            ByteBuffer buffer = ByteBuffer.allocateDirect(MESSAGE);
            Checksum echoes = new Checksum();
            for (int round = 0; round < rounds; round++) {
                for (SocketChannel channel : channels) {
                    channel.write(buffer.clear().putLong(0, value++));
                }
                for (SocketChannel channel : channels) {
                    for (buffer.clear(); buffer.hasRemaining(); ) {
                        if (channel.read(buffer) < 0) {
                            throw new IOException("the server has closed a connection");
                        }
                    }
                    echoes.add(buffer.getLong(0));
                }
            }
            return echoes.value();
        }
    }
}
