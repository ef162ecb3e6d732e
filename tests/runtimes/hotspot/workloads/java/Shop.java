import java.util.concurrent.Executors;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * lookup() waits for a lock that rebuild() holds. The same thread also runs browse() outside the
 * lock, and another holds a second lock in audit(), which report() waits for.
 *
 * The arguments are the kind of lock, what the holder does, and how many milliseconds it holds.
 */
public class Shop {
    static final class Guard {
        final Lock lock = kind.equals("reentrant") ? new ReentrantLock(true)
                : kind.equals("write") ? new ReentrantReadWriteLock(true).writeLock() : null;
    }

    static String kind, work;
    static volatile long sink;
    static volatile Object garbage;

    static void pause(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    static void rebuild(long milliseconds) {
        long end = System.nanoTime() + milliseconds * 1000000;
        try {
            while (System.nanoTime() < end) {
                if (work.equals("sleeps")) {
                    Thread.sleep(milliseconds);
                }
                garbage = work.equals("allocates") ? new byte[4096] : null;
                sink = sink * 31 + 1;
            }
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    static void browse() {
        for (long end = System.nanoTime() + 10000000; System.nanoTime() < end;) {
            sink++;
        }
    }

    static void audit() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
    }

    static void hold(Guard guard, Control.Work inside) throws Exception {
        if (guard.lock == null) {
            synchronized (guard) {
                inside.run();
            }
            return;
        }
        guard.lock.lock();
        try {
            inside.run();
        } finally {
            guard.lock.unlock();
        }
    }

    static void lookup(Guard guard) {
        if (guard.lock == null) {
            synchronized (guard) {
                sink++;
            }
            return;
        }
        guard.lock.lock();
        guard.lock.unlock();
    }

    static void report(Guard guard) throws Exception {
        hold(guard, () -> sink++);
    }

    static void repeat(String name, Control.Work step) {
        Thread thread = new Thread(() -> {
            try {
                while (true) {
                    step.run();
                }
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] arguments) throws Exception {
        kind = arguments[0];
        work = arguments[1];
        long milliseconds = Long.parseLong(arguments[2]);
        Guard stock = new Guard(), books = new Guard();

        repeat("auditor", () -> hold(books, () -> {
            repeat("reporter", () -> report(books));
            audit();
        }));
        repeat("holder", () -> {
            hold(stock, () -> rebuild(milliseconds));
            browse();
        });
        repeat("waiter", () -> {
            pause(1);
            lookup(stock);
        });
        repeat("sleeper", () -> pause(1000));
        Executors.newFixedThreadPool(1).submit(() -> sink++).get();
        System.out.println("ready");
        System.in.read();
        System.exit(0);
    }
}
