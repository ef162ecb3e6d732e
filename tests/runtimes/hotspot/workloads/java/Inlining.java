import java.util.function.LongUnaryOperator;

/** Nearly all the time goes to a method that C2 inlines, by way of a lambda. */
public class Inlining {
    static volatile long sink = 1;

    static long mix(long t) {
        for (long n = t & 511 | 256; n != 0; n -= 1 + (t & 1 & n >> 1)) t = t * 31 + t / 7;
        return t;
    }

    static long round(long t) {
        return mix(t) + 1;
    }

    static void digest(LongUnaryOperator step) {
        for (int i = 0; i < 20; i++) {
            sink = step.applyAsLong(sink);
        }
    }

    public static void main(String[] arguments) {
        Control.serve(Long.parseLong(arguments[0]), () -> {
            for (int i = 0; i < 100; i++) {
                digest(Inlining::round);
            }
        });
    }
}
