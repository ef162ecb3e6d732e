import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.util.function.LongUnaryOperator;

/** A known call chain for the JVM. control.h describes the protocol. */
public class Hot {
    static volatile long sink;

    /** The JIT inlines no method of more than 325 bytes, which is what the arithmetic is for. */
    static long leaf(int rounds) {
        long t = rounds;
        for (int i = 0; i < rounds; i++) {
            t = t * 31 + (t >> 3) ^ t * 33 + (t >> 5) ^ t * 35 + (t >> 7) ^ t * 37 + (t >> 9) ^ i;
            t = t * 41 + (t >> 3) ^ t * 43 + (t >> 5) ^ t * 45 + (t >> 7) ^ t * 47 + (t >> 9) ^ i;
            t = t * 51 + (t >> 3) ^ t * 53 + (t >> 5) ^ t * 55 + (t >> 7) ^ t * 57 + (t >> 9) ^ i;
            t = t * 61 + (t >> 3) ^ t * 63 + (t >> 5) ^ t * 65 + (t >> 7) ^ t * 67 + (t >> 9) ^ i;
            t = t * 71 + (t >> 3) ^ t * 73 + (t >> 5) ^ t * 75 + (t >> 7) ^ t * 77 + (t >> 9) ^ i;
            t = t * 81 + (t >> 3) ^ t * 83 + (t >> 5) ^ t * 85 + (t >> 7) ^ t * 87 + (t >> 9) ^ i;
            t = t * 91 + (t >> 3) ^ t * 93 + (t >> 5) ^ t * 95 + (t >> 7) ^ t * 97 + (t >> 9) ^ i;
        }
        return t;
    }

    static long middle(int rounds) {
        long t = leaf(rounds);
        t = t * 31 + (t >> 3) ^ t * 33 + (t >> 5) ^ t * 35 + (t >> 7) ^ t * 37 + (t >> 9) ^ 1;
        t = t * 41 + (t >> 3) ^ t * 43 + (t >> 5) ^ t * 45 + (t >> 7) ^ t * 47 + (t >> 9) ^ 1;
        t = t * 51 + (t >> 3) ^ t * 53 + (t >> 5) ^ t * 55 + (t >> 7) ^ t * 57 + (t >> 9) ^ 1;
        t = t * 61 + (t >> 3) ^ t * 63 + (t >> 5) ^ t * 65 + (t >> 7) ^ t * 67 + (t >> 9) ^ 1;
        t = t * 71 + (t >> 3) ^ t * 73 + (t >> 5) ^ t * 75 + (t >> 7) ^ t * 77 + (t >> 9) ^ 1;
        t = t * 81 + (t >> 3) ^ t * 83 + (t >> 5) ^ t * 85 + (t >> 7) ^ t * 87 + (t >> 9) ^ 1;
        t = t * 91 + (t >> 3) ^ t * 93 + (t >> 5) ^ t * 95 + (t >> 7) ^ t * 97 + (t >> 9) ^ 1;
        t = t * 21 + (t >> 3) ^ t * 23 + (t >> 5) ^ t * 25 + (t >> 7) ^ t * 27 + (t >> 9) ^ 1;
        return t;
    }

    /** Calls are short, so that prologues and epilogues get their share of samples. */
    static void work() {
        while (true) {
            sink = middle(8);
        }
    }

    public static class Disposable implements LongUnaryOperator {
        public long applyAsLong(long value) {
            return value * 31 + 7;
        }
    }

    /** Keeps the JIT compiling classes, and the collector unloading them. */
    static void churn(int classesPerCollection) {
        try {
            byte[] bytes = Hot.class.getResourceAsStream("Hot$Disposable.class").readAllBytes();
            for (int round = 0;; round++) {
                Class<?> made = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
                LongUnaryOperator operator = (LongUnaryOperator) made.getConstructor().newInstance();
                for (int i = 0; i < 20000; i++) {
                    sink = operator.applyAsLong(i);
                }
                if (round % classesPerCollection == 0) {
                    System.gc();
                }
            }
        } catch (Exception error) {
            error.printStackTrace(System.out);
        }
    }

    /** As the system class loader, holds the JVM in the last step of its start. */
    public static class PausingLoader extends ClassLoader {
        public PausingLoader(ClassLoader parent) throws Exception {
            super(parent);
            File pause = new File("paused");
            pause.createNewFile();
            while (pause.exists()) {
                Thread.sleep(10);
            }
        }
    }

    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void awaitCpuTime(Thread thread, long milliseconds) throws InterruptedException {
        var threads = ManagementFactory.getThreadMXBean();
        long deadline = threads.getThreadCpuTime(thread.getId()) + milliseconds * 1000000;
        while (threads.getThreadCpuTime(thread.getId()) < deadline) {
            Thread.sleep(10);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread hot = start("hot", Hot::work);
        if (arguments.length > 0) {
            start("churn", () -> churn(Integer.parseInt(arguments[0])));
        }
        awaitCpuTime(hot, 300);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            awaitCpuTime(hot, Long.parseLong(line));
            System.out.println("done");
        }
    }
}
