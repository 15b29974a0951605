package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Lets a burst of spares wake a few at a time. gVisor's threads spin while they wait for each other, so many guests on
 * one core take far longer together than one after another.
 */
final class Turns {
    private static final Duration STEP = Duration.ofMillis(100);
    private static final int MAX_STEPS = 10;
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(20);

    interface CpuClock {
        long millis() throws MachineException;
    }

    private final Semaphore free;

    Turns(int atOnce) {
        this.free = new Semaphore(atOnce, true);
    }

    /** Returns what ends the turn. It also ends once the guest is idle, and after a second in any case. */
    Runnable await(CpuClock guest, long cpuMillisSoFar) {
        try {
            if (!free.tryAcquire(LONGEST_WAIT.toMillis(), TimeUnit.MILLISECONDS)) {
                return () -> {};
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return () -> {};
        }
        CountDownLatch over = new CountDownLatch(1);
        Timers.now(() -> keep(guest, cpuMillisSoFar, over));
        return over::countDown;
    }

    boolean hasQueue() {
        return free.hasQueuedThreads();
    }

    private void keep(CpuClock guest, long cpuMillisSoFar, CountDownLatch over) {
        try {
            long before = cpuMillisSoFar;
            for (int step = 0; step < MAX_STEPS && !over.await(STEP.toMillis(), TimeUnit.MILLISECONDS); step++) {
                long used = guest.millis();
                if (used - before < STEP.toMillis() / 10) {
                    break;
                }
                before = used;
            }
        } catch (MachineException | InterruptedException _) {
            // That ends the turn too.
        } finally {
            free.release();
        }
    }
}
