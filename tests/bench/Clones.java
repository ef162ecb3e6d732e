import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Makes copies of a class whose name ends in XXXXXX, each with a number there instead. */
final class Clones<T> {
    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    private final String template;
    private final Class<T> type;

    Clones(String name, Class<T> type) throws IOException {
        this.template = new String(Files.readAllBytes(Paths.get(name + ".class")),
                StandardCharsets.ISO_8859_1);
        this.type = type;
    }

    /** Each has a loader of its own, so that it can be unloaded. */
    T make(int number) throws ReflectiveOperationException {
        String digits = Integer.toString(1000000 + number).substring(1);
        byte[] bytes = template.replace("XXXXXX", digits).getBytes(StandardCharsets.ISO_8859_1);
        return type.cast(new Loader().define(bytes).getConstructor().newInstance());
    }
}
