import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Usage: Gaps WIDTH. As gaps.c, under 100 frames of as many methods. Each of the inner 50 is drawn
 * afresh every 5 ms from WIDTH of them.
 */
public class Gaps {
    static final int FRAMES = 100;
    // In nanoseconds, as are the clock's readings.
    static final long SHORTEST_GAP = 1000;
    static final long STAY = 5000000;

    final long[] found = new long[400000];
    long last, rounds;
    int count;

    public static class Level {
        public Level[] below;

        public void descend(Gaps gaps, long end) {
            gaps.watch(end);
        }
    }

    public static class Level_XXXXXX extends Level {
        @Override
        public void descend(Gaps gaps, long end) {
            below[ThreadLocalRandom.current().nextInt(below.length)].descend(gaps, end);
        }
    }

    void watch(long end) {
        for (long now; last < end; last = now) {
            now = System.nanoTime();
            rounds++;
            if (now - last >= SHORTEST_GAP && count < found.length) {
                found[count++] = last;
                found[count++] = now - last;
            }
        }
    }

    void measure(Level outermost, long span, long stay) {
        rounds = count = 0;
        last = System.nanoTime();
        for (long end = last + span; last < end;) {
            outermost.descend(this, Math.min(end, last + stay));
        }
    }

    void print() {
        StringBuilder line = new StringBuilder().append(rounds);
        for (int i = 0; i < count; i++) {
            line.append(' ').append(found[i]);
        }
        System.out.println(line);
    }

    static Level makeLevels(int width) throws Exception {
        Clones<Level> clones = new Clones<>("Gaps$Level_XXXXXX", Level.class);
        Level[] below = {new Level()};
        for (int depth = 4; depth < FRAMES; depth++) {
            Level[] levels = new Level[depth < FRAMES / 2 ? width : 1];
            for (int i = 0; i < levels.length; i++) {
                levels[i] = clones.make(depth * width + i);
                levels[i].below = below;
            }
            below = levels;
        }
        return below[0];
    }

    public static void main(String[] arguments) throws Exception {
        Level outermost = makeLevels(Integer.parseInt(arguments[0]));
        Gaps gaps = new Gaps();
        // Short stays get every level compiled now, and not while it is measured.
        gaps.measure(outermost, 1500000000, 1);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            gaps.measure(outermost, Long.parseLong(line) * 1000000, STAY);
            gaps.print();
        }
    }
}
