import static support.Check.*;

import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.Map;

/** The JDK's native libraries: files, mappings, zip and loopback sockets. */
public class InputOutput {
    public static void main(String[] args) throws Exception {
        Path file = Files.writeString(Path.of("data"), "héllo ".repeat(2000));
        try (var channel = FileChannel.open(file)) { print("mapped", channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()).getLong(9)); }
        message("missing", () -> new java.io.FileInputStream("absent"));
        try (var zip = FileSystems.newFileSystem(Path.of("a.zip"), Map.of("create", true))) { Files.copy(file, zip.getPath("entry"), StandardCopyOption.REPLACE_EXISTING); }
        try (var zip = new java.util.zip.ZipFile("a.zip")) { print("zip", zip.getEntry("entry").getCrc(), zip.getInputStream(zip.getEntry("entry")).readAllBytes().length); }
        try (var server = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
            try (var client = SocketChannel.open(server.getLocalAddress()); var peer = server.accept()) {
                client.write(ByteBuffer.allocateDirect(8).putLong(0, 77));
                print("socket", new java.io.DataInputStream(peer.socket().getInputStream()).readLong());
            }
            Thread acceptor = start(() -> attempt("interrupted accept", server::accept));
            churn(2000); System.gc();
            acceptor.interrupt(); acceptor.join();
        }
    }
}
