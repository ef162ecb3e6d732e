import java.util.Arrays;
import javax.tools.ToolProvider;

/** Runs javac over and over. The arguments are a time to warm up for, and then javac's own. */
public class Compiling {
    public static void main(String[] arguments) {
        String[] options = Arrays.copyOfRange(arguments, 1, arguments.length);
        Control.serve(Long.parseLong(arguments[0]), () -> {
            if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options) != 0) {
                throw new Exception("javac failed");
            }
        });
    }
}
