import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongUnaryOperator;

/**
 * Makes classes of one shape, so that each fits where another was. Each sample proves its own
 * name: gen_N is called only by enter_N.
 *
 * With "unload", a collection follows each class. With "sweep", all stay, and the code cache fills.
 * At the end it prints how many classes were unloaded, or how often the code cache shrank.
 */
public class Generations {
    static final int NAMES = 7;
    static final List<LongUnaryOperator> kept = new ArrayList<>();
    static volatile long sink;
    static int made, shrinkings;
    static long codeSize;

    public static class gen_X implements LongUnaryOperator {
        public long applyAsLong(long t) {
            for (int i = 0; i < 100; i++) {
                t = t * 31 + (t >> 3) ^ t * 33 + (t >> 5) ^ i;
            }
            return t;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator make(String template, int number) throws Exception {
            byte[] bytes = template.replace("gen_X", "gen_" + number)
                    .getBytes(StandardCharsets.ISO_8859_1);
            return (LongUnaryOperator) defineClass(null, bytes, 0, bytes.length)
                    .getConstructor().newInstance();
        }
    }

    static long enter_0(LongUnaryOperator code, long t) { return code.applyAsLong(t); }
    static long enter_1(LongUnaryOperator code, long t) { return code.applyAsLong(t); }
    static long enter_2(LongUnaryOperator code, long t) { return code.applyAsLong(t); }
    static long enter_3(LongUnaryOperator code, long t) { return code.applyAsLong(t); }
    static long enter_4(LongUnaryOperator code, long t) { return code.applyAsLong(t); }
    static long enter_5(LongUnaryOperator code, long t) { return code.applyAsLong(t); }
    static long enter_6(LongUnaryOperator code, long t) { return code.applyAsLong(t); }

    static long enter(int number, LongUnaryOperator code, long t) {
        switch (number) {
        case 0: return enter_0(code, t);
        case 1: return enter_1(code, t);
        case 2: return enter_2(code, t);
        case 3: return enter_3(code, t);
        case 4: return enter_4(code, t);
        case 5: return enter_5(code, t);
        default: return enter_6(code, t);
        }
    }

    static void live(String template, boolean unloads) throws Exception {
        int number = made++ % NAMES;
        LongUnaryOperator code = new Loader().make(template, number);
        for (int i = 0; i < (unloads ? 80000 : 3000); i++) {
            sink = enter(number, code, i);
        }
        if (!unloads) {
            kept.add(code);
        }
    }

    static void watchCodeCache() {
        long size = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            size += pool.getName().startsWith("Code") ? pool.getUsage().getUsed() : 0;
        }
        shrinkings += size < codeSize ? 1 : 0;
        codeSize = size;
    }

    public static void main(String[] arguments) throws Exception {
        String template = new String(
                Files.readAllBytes(Paths.get(Generations.class.getResource(
                        "Generations$gen_X.class").toURI())), StandardCharsets.ISO_8859_1);
        boolean unloads = arguments[0].equals("unload");
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println(unloads
                ? ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() : shrinkings)));
        Control.serve(100, () -> {
            live(template, unloads);
            if (unloads) {
                System.gc();
            } else {
                watchCodeCache();
            }
        });
    }
}
