import java.util.function.LongUnaryOperator;

/** As service.js, for the JVM. Collections unload the classes that it has dropped. */
public class Service {
    static final int ROUNDS = 5000;
    static final int CALLS = 4000;
    static final long MODULUS = 1000003;

    public interface Entrance {
        long call(LongUnaryOperator made, long rounds);
    }

    public static class enter_XXXXXX implements Entrance {
        public long call(LongUnaryOperator made, long rounds) {
            return made.applyAsLong(rounds);
        }
    }

    public static class gen_XXXXXX implements LongUnaryOperator {
        public long applyAsLong(long rounds) {
            long sum = 0;
            for (int i = 0; i < rounds; i++) {
                sum = (sum + i) % MODULUS;
            }
            return sum;
        }
    }

    static void check(Entrance entrance, LongUnaryOperator made) {
        for (long rounds = ROUNDS; rounds < ROUNDS + CALLS; rounds++) {
            if (entrance.call(made, rounds) != rounds * (rounds - 1) / 2 % MODULUS) {
                throw new AssertionError("a wrong sum of " + rounds + " numbers");
            }
        }
    }

    static long milliseconds() {
        return System.nanoTime() / 1000000;
    }

    public static void main(String[] arguments) throws Exception {
        long end = milliseconds() + (long) (1000 * Double.parseDouble(arguments[0]));
        Clones<Entrance> entrances = new Clones<>("Service$enter_XXXXXX", Entrance.class);
        Clones<LongUnaryOperator> generations =
                new Clones<>("Service$gen_XXXXXX", LongUnaryOperator.class);
        int n = 0;
        for (long started; (started = milliseconds()) < end; n++) {
            check(entrances.make(n % 16), generations.make(n));
            if (n % 4 == 3) {
                System.gc();
            }
            long now = milliseconds();
            Thread.sleep(Math.max(0, Math.min(9 * (now - started), end - now)));
        }
        System.out.println(n * CALLS + " results were right");
    }
}
