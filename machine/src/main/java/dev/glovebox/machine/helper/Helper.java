package dev.glovebox.machine.helper;

import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.drivers.Driver;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.MessageSocket;
import dev.glovebox.machine.linux.OomScore;
import dev.glovebox.machine.linux.Reaper;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The root half of a Glovebox server. It starts the unprivileged half and answers it; when either ends, so does the
 * other, while guests carry on until the next helper adopts them.
 *
 * <p>The process must have a mount namespace of its own, so that the disk pool is unmounted however it ends.
 */
public final class Helper implements AutoCloseable {
    private final DataDirectory data;

    private final Images images;
    private final Driver driver;
    private final Guests guests;
    private final ScheduledExecutorService watchdog = Executors.newScheduledThreadPool(
            3, Thread.ofPlatform().name("watchdog-", 0).daemon().factory());
    private final CompletableFuture<Void> shutdown = new CompletableFuture<>();

    /** @param cgroup the one to put guests beneath; null for this process's own */
    public Helper(
            Tenancy tenancy,
            Images images,
            Driver driver,
            GuestLimits limits,
            Capacity capacity,
            @Nullable String cgroup)
            throws IOException {
        Reaper.adoptOrphans();
        OomScore.protectThisProcess();
        this.data = tenancy.data();

        this.images = images;
        this.driver = driver;
        this.guests = new Guests(data.machine(), driver, limits, capacity, cgroup, InstantSource.system());
        repeat(new Watchdog(guests), Watchdog.PERIOD);
        repeat(guests.diskWatchdog(), DiskWatchdog.PERIOD);
        repeat(new PressureWatchdog(guests), PressureWatchdog.PERIOD);
        repeat(new CpuShares(guests), CpuShares.PERIOD);
    }

    /** The executor would never run it again after an exception, and so drop a protection without a word. */
    private void repeat(Runnable round, Duration period) {
        Runnable guarded = () -> {
            try {
                round.run();
            } catch (RuntimeException e) {
                System.err.println("glovebox: a round of " + round.getClass().getSimpleName() + " failed: " + e);
            }
        };
        var _ = watchdog.scheduleWithFixedDelay(guarded, 0, period.toMillis(), TimeUnit.MILLISECONDS);
    }

    /**
     * Returns the server's exit code.
     *
     * @param again the exit code with which the server asks to be started anew, which it is unless it was told to end
     */
    public int serve(Unprivileged program, Notary notary, int again) throws IOException, InterruptedException {
        while (true) {
            MessageSocket.Pair pair = MessageSocket.pair();
            RequestLoop requests = new RequestLoop(pair.near(), guests, images, driver, notary);
            CompletableFuture<Void> ended = new CompletableFuture<>();
            int code;
            try (MessageSocket near = pair.near()) {
                code = program.run(data, pair.far(), process -> {
                    var _ = shutdown.thenRun(() -> {
                        if (!ended.isDone()) {
                            process.signal(HostProcess.SIGTERM);
                        }
                    });
                    try (near) {
                        requests.run();
                    } finally {
                        ended.complete(null);
                    }
                });
            }
            if (code == again && !shutdown.isDone()) {
                requests.awaitLastRequests();
            }
            if (code != again || shutdown.isDone()) {
                return code;
            }
        }
    }

    /** Asks the server to stop its sandboxes and end, now or as soon as it has been started. */
    public void requestShutdown() {
        shutdown.complete(null);
    }

    @Override
    public void close() throws IOException {
        watchdog.close();
        guests.close();
        Reaper.sweep();
    }
}
