import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;

/** The protocol of control.h, in the CPU time of the whole process. */
final class Control {
    interface Work {
        void run() throws Exception;
    }

    private static final OperatingSystemMXBean SYSTEM =
            (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();

    private static void spend(long milliseconds, Work work) throws Exception {
        long deadline = SYSTEM.getProcessCpuTime() + milliseconds * 1000000;
        do {
            work.run();
        } while (SYSTEM.getProcessCpuTime() < deadline);
    }

    /** Works in a thread called "work", and only while asked to. */
    static void serve(long warmUp, Work work) {
        new Thread(() -> {
            try {
                spend(warmUp, work);
                System.out.println("ready");
                BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
                for (String line; (line = input.readLine()) != null;) {
                    spend(Long.parseLong(line), work);
                    System.out.println("done");
                }
                System.exit(0);
            } catch (Exception error) {
                error.printStackTrace();
                System.exit(1);
            }
        }, "work").start();
    }
}
