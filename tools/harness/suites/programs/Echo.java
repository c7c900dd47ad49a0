// SPDX-License-Identifier: GPL-2.0
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Executors;

/** Sends bytes by gathering writes through a loopback socket, and then through a child's pipes. */
final class Echo {
    private static final int SIZE = 8 << 20;

    public static void main(String[] arguments) throws Exception {
        var sent = new byte[SIZE];
        new Random(1).nextBytes(sent);
        var server = ServerSocketChannel.open();
        server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        var child = new ProcessBuilder("cat").start();
        var threads = Executors.newCachedThreadPool();

        threads.submit(() -> {
            var head = ByteBuffer.wrap(sent, 0, 100);
            var rest = ByteBuffer.wrap(sent, 100, SIZE - 100);
            try (var socket = SocketChannel.open(server.getLocalAddress())) {
                while (rest.hasRemaining()) {
                    socket.write(new ByteBuffer[] {head, rest});
                }
            }
            return null;
        });
        threads.submit(() -> {
            try (var pipe = child.getOutputStream()) {
                return server.accept().socket().getInputStream().transferTo(pipe);
            }
        });
        var received = child.getInputStream().readAllBytes();
        threads.shutdown();
        var verdict = Arrays.equals(sent, received) ? "alike" : "changed";
        System.out.println(received.length + " bytes came back " + verdict);
    }
}
