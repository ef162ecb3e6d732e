/** heavy() does the work and has no safepoint. The only ones near it are in the method beside it. */
public class Neighbours {
    static volatile Object kept;
    static volatile long sink = 1;

    static long heavy(long t) {
        for (int i = 0; i < 12; i++) {
            t = t / (i + 3 + (t & 7)) + t * 31;
        }
        return t;
    }

    static void cheap(long t) {
        kept = new long[] {t};
    }

    static void repeat() {
        long t = sink;
        for (int i = 0; i < 10000; i++) {
            t = heavy(t + i);
            cheap(t);
        }
        sink = t;
    }

    public static void main(String[] arguments) {
        Control.serve(300, Neighbours::repeat);
    }
}
