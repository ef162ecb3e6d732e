import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;
import org.h2.jdbcx.JdbcConnectionPool;

/** Jetty serving pages from H2, to a client in the same JVM. Its argument is a warm-up time. */
public class Shop extends HttpServlet {
    final JdbcConnectionPool pool = JdbcConnectionPool.create("jdbc:h2:mem:shop", "", "");

    Shop() throws SQLException {
        try (Connection connection = pool.getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute("create table item(id int primary key, shelf int, name varchar, "
                    + "views int) as select x, mod(x, 200), 'item ' || x, 0 "
                    + "from system_range(1, 10000); create index on item(shelf)");
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        int shelf = Integer.parseInt(request.getParameter("shelf"));
        response.setContentType("text/html");
        PrintWriter page = response.getWriter();
        try (Connection connection = pool.getConnection();
                PreparedStatement count = connection.prepareStatement(
                        "update item set views = views + 1 where id = ?");
                PreparedStatement list = connection.prepareStatement(
                        "select name, views from item where shelf = ? order by views desc, name")) {
            count.setInt(1, shelf + 1);
            count.executeUpdate();
            list.setInt(1, shelf);
            for (ResultSet rows = list.executeQuery(); rows.next();) {
                page.printf("<li>%s: %d</li>%n", rows.getString(1), rows.getInt(2));
            }
        } catch (SQLException error) {
            throw new IOException(error);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Server server = new Server(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        new ServletContextHandler(server, "/").addServlet(new ServletHolder(new Shop()), "/");
        server.start();
        URI home = server.getURI();
        Random random = new Random(1);
        byte[] buffer = new byte[8192];
        Control.serve(Long.parseLong(arguments[0]), () -> {
            for (int i = 0; i < 20; i++) {
                try (InputStream page =
                        home.resolve("/?shelf=" + random.nextInt(200)).toURL().openStream()) {
                    while (page.read(buffer) > 0) {
                        continue;
                    }
                }
            }
        });
    }
}
