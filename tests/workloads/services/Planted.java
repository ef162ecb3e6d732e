import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.stream.IntStream;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** A Jetty service with a slow function, a contended lock and a blocking read. It prints its port. */
public class Planted extends HttpServlet {
    static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    final int[] items = IntStream.range(0, 1000).map(n -> n * 7919 % 1009).toArray();
    final ServerSocket database = new ServerSocket(0, 1, LOOPBACK);
    final Socket connection = new Socket(LOOPBACK, database.getLocalPort());

    Planted() throws IOException {
        Socket client = database.accept();
        new Thread(new Database(client)::serve).start();
    }

    int find_duplicates() {
        int duplicates = 0;
        for (int item : items) {
            for (int other : items) {
                duplicates += item == other ? 1 : 0;
            }
        }
        return duplicates;
    }

    int readStock() throws IOException {
        connection.getOutputStream().write(1);
        return connection.getInputStream().read();
    }

    int lockStock() throws IOException {
        synchronized (connection) {
            return readStock();
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        boolean isStock = request.getRequestURI().equals("/stock");
        response.getWriter().printf("<p>%d</p>%n", isStock ? lockStock() : find_duplicates());
    }

    public static void main(String[] arguments) throws Exception {
        Server server = new Server(new InetSocketAddress(LOOPBACK, 0));
        new ServletContextHandler(server, "/").addServlet(new ServletHolder(new Planted()), "/");
        server.start();
        System.out.println("ready\n" + server.getURI().getPort());
    }
}

record Database(Socket client) {
    void serve() {
        try {
            while (client.getInputStream().read() >= 0) {
                Thread.sleep(10);
                client.getOutputStream().write(1);
            }
        } catch (IOException | InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }
}
