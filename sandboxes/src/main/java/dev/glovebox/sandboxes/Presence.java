package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.agent.Agent;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Whether a session's guest can be called, and who is using it. Only the holder of the sandbox's lock changes the
 * first.
 */
final class Presence implements Agent.Gate {
    private enum State {
        AWAKE,
        CHANGING,
        PAUSED
    }

    /** Enough for a command to start or a small file to pass. Longer calls are not waited for. */
    private static final Duration DRAINING = Duration.ofMillis(500);

    private final InstantSource clock;
    private final Runnable waking;
    private volatile Instant lastUse;

    // Guarded by this.
    private State state = State.AWAKE;
    private int calls;
    private int waiters;
    private boolean ended;

    /** @param waking takes the sandbox's lock, and wakes the guest if it is still paused */
    Presence(InstantSource clock, Runnable waking) {
        this.clock = clock;
        this.waking = waking;
        this.lastUse = clock.instant();
    }

    @Override
    public Runnable enter(boolean wake) throws IOException {
        while (!tryEnter(wake)) {
            waking.run();
        }
        return once(() -> calls--);
    }

    /** For a caller who waits for a command. Returns what ends that. */
    Runnable attend() {
        synchronized (this) {
            waiters++;
        }
        Runnable leave = once(() -> waiters--);
        try {
            enter(true).run();
        } catch (IOException _) {
            // The session is ending, and the command with it.
        } catch (RuntimeException e) {
            leave.run();
            throw e;
        }
        return leave;
    }

    void touch() {
        lastUse = clock.instant();
    }

    synchronized boolean isPaused() {
        return state == State.PAUSED;
    }

    synchronized boolean isAwake() {
        return state == State.AWAKE && !ended;
    }

    synchronized boolean isUnusedSince(Instant time) {
        return state == State.AWAKE && calls == 0 && waiters == 0 && !lastUse.isAfter(time);
    }

    /** Makes new calls wait until {@link #become}. */
    synchronized void beginChange() {
        state = State.CHANGING;
        long deadline = System.nanoTime() + DRAINING.toNanos();
        try {
            for (long left = DRAINING.toNanos(); calls > 0 && left > 0; left = deadline - System.nanoTime()) {
                TimeUnit.NANOSECONDS.timedWait(this, left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    synchronized boolean beginChangeIfUnusedSince(Instant time) {
        boolean unused = isUnusedSince(time);
        if (unused) {
            beginChange();
        }
        return unused;
    }

    synchronized void become(boolean paused) {
        state = paused ? State.PAUSED : State.AWAKE;
        touch();
        notifyAll();
    }

    /** It will not be woken again. */
    synchronized void end() {
        ended = true;
        notifyAll();
    }

    /** Returns false if the guest has to be woken first. */
    private synchronized boolean tryEnter(boolean wake) throws IOException {
        try {
            while (!ended && (state == State.CHANGING || (state == State.PAUSED && !wake))) {
                wait();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        if (state == State.AWAKE) {
            calls++;
        } else if (ended) {
            throw new IOException("the sandbox has ended");
        }
        return state == State.AWAKE;
    }

    private Runnable once(Runnable counting) {
        AtomicBoolean done = new AtomicBoolean();
        return () -> {
            if (!done.getAndSet(true)) {
                synchronized (this) {
                    counting.run();
                    touch();
                    notifyAll();
                }
            }
        };
    }
}
