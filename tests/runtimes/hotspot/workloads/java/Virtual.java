import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A virtual thread that computes both before it first yields, and after. */
public class Virtual {
    static volatile long sink;

    static void compute() {
        long t = sink;
        for (int i = 0; i < 200000; i++) {
            t = t * 31 + (t >>> 7) + i;
        }
        sink = t;
    }

    static void fresh() {
        compute();
    }

    static void resumed() {
        Thread.yield();
        compute();
    }

    static void nest(int depth) {
        if (depth > 0) {
            nest(depth - 1);
        } else {
            fresh();
            resumed();
        }
    }

    static void request() {
        nest(30);
    }

    public static void main(String[] arguments) throws Exception {
        // By reflection, so that every JDK compiles this.
        ExecutorService threads = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Control.serve(200, () -> threads.submit(Virtual::request).get());
    }
}
