import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Scanner;
import java.util.concurrent.locks.LockSupport;

/** Naps as often as it is asked to, each time in a class that is soon unloaded. */
public class Unloading extends ClassLoader {
    public static class Job implements Runnable {
        public void run() {
            LockSupport.parkNanos(20_000_000);
        }
    }

    public static void main(String[] arguments) throws Exception {
        byte[] job = Files.readAllBytes(Paths.get("Unloading$Job.class"));
        System.out.println("ready");
        for (Scanner in = new Scanner(System.in); in.hasNextInt();) {
            for (int naps = in.nextInt(); naps > 0; naps--) {
                ((Runnable) new Unloading().defineClass(null, job, 0, job.length)
                        .getConstructor().newInstance()).run();
                if (naps % 5 == 0) {
                    System.gc();
                }
            }
            System.out.println("done");
        }
    }
}
