import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

/**
 * A known call chain for the JVM, in Java 8. control.h describes the protocol. With RESTS set, it
 * hardly warms up, and works only when it is asked to.
 */
public class Hot {
    static final boolean RESTS = System.getenv("RESTS") != null;
    static volatile boolean isResting;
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
            if (isResting) {
                LockSupport.park();
            }
        }
    }

    public static class Disposable implements LongUnaryOperator {
        public long applyAsLong(long value) {
            return value * 31 + 7;
        }
    }

    static class OneClassLoader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    /**
     * Keeps the JIT compiling classes, and the collector unloading them. The size of the file
     * "unloaded" counts those.
     */
    static void churn(int classesPerCollection) {
        try (RandomAccessFile count = new RandomAccessFile("unloaded", "rw")) {
            byte[] bytes = Files.readAllBytes(Paths.get("Hot$Disposable.class"));
            for (int round = 0;; round++) {
                Class<?> made = new OneClassLoader().define(bytes);
                LongUnaryOperator operator = (LongUnaryOperator) made.getConstructor().newInstance();
                for (int i = 0; i < 20000; i++) {
                    sink = operator.applyAsLong(i);
                }
                if (round % classesPerCollection == 0) {
                    System.gc();
                    count.setLength(
                            ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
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
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long deadline = threads.getThreadCpuTime(thread.getId()) + milliseconds * 1000000;
        isResting = false;
        LockSupport.unpark(thread);
        while (threads.getThreadCpuTime(thread.getId()) < deadline) {
            Thread.sleep(10);
        }
        isResting = RESTS;
    }

    public static void main(String[] arguments) throws Exception {
        Thread hot = start("hot", Hot::work);
        if (arguments.length > 0) {
            start("churn", () -> churn(Integer.parseInt(arguments[0])));
        }
        awaitCpuTime(hot, RESTS ? 100 : 300);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            awaitCpuTime(hot, Long.parseLong(line));
            System.out.println("done");
        }
    }
}
