import java.util.Scanner;

/** As cycles.c. */
public class Cycles {
    static void compute() {
        for (long end = System.nanoTime() + 30_000_000; System.nanoTime() < end;) {
            continue;
        }
    }

    static void await_reply() throws InterruptedException {
        Thread.sleep(70);
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.out.println("ready");
        for (Scanner in = new Scanner(System.in); in.hasNextInt();) {
            int cycles = in.nextInt();
            long start = System.nanoTime(), waited = 0;
            for (int i = 0; i < cycles; i++) {
                compute();
                waited -= System.nanoTime();
                await_reply();
                waited += System.nanoTime();
            }
            System.out.println((double) waited / (System.nanoTime() - start));
        }
    }
}
