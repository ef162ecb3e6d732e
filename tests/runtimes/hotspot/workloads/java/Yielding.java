import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Virtual threads that are frozen and thawed all the time, while they make garbage. Each goes 20
 * times through stepA(), stepB() and stepC(), and only then calls stepD().
 */
public class Yielding {
    static final Object LOCK = new Object();
    static volatile long sink;
    static volatile Object garbage;

    static void compute() {
        garbage = new byte[512];
        for (int i = 0; i < 200; i++) {
            sink += i;
        }
    }

    static void stepA(int depth) throws Exception {
        stepB(depth, 1, 2, 3, 4, 5, 6, 7, 8, 9);
        compute();
    }

    /** Some of these arguments are on the stack. */
    static void stepB(int depth, long a, long b, long c, long d, long e, long f, long g, long h,
                      long i) throws Exception {
        stepC(depth);
        if (depth % 5 == 0) {
            Thread.yield();
        }
        sink += a + b + c + d + e + f + g + h + i;
    }

    static void stepC(int depth) throws Exception {
        if (depth < 20) {
            stepA(depth + 1);
        } else {
            stepD();
        }
        synchronized (LOCK) {
            compute();
        }
    }

    static void stepD() throws Exception {
        Thread.sleep(1);
        for (int i = 0; i < 40; i++) {
            compute();
            Thread.yield();
        }
    }

    static Object request() throws Exception {
        stepA(1);
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        // By reflection, so that every JDK compiles this.
        ExecutorService threads = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Control.serve(200, () -> {
            List<Future<Object>> replies = new ArrayList<>();
            for (int i = 0; i < 64; i++) {
                replies.add(threads.submit(Yielding::request));
            }
            for (Future<Object> reply : replies) {
                reply.get();
            }
        });
    }
}
