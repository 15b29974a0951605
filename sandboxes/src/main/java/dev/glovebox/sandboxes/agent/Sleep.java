package dev.glovebox.sandboxes.agent;

import dev.glovebox.machine.MachineException;
import java.time.Duration;
import java.util.OptionalLong;

/** Whether a guest dozes. Every link to its agent rouses it, so it may doze only while there is none. */
public final class Sleep {
    interface Dozing {
        void begin() throws MachineException;
    }

    // Guarded by this.
    private long linksEver;
    private int linksOpen;
    private boolean dozing;
    private long countedUntil;
    private long uncountedNanos;

    public synchronized boolean isDozing() {
        return dozing;
    }

    /** How long it has dozed since this was last asked. */
    public synchronized Duration takeDozed() {
        count();
        Duration dozed = Duration.ofNanos(uncountedNanos);
        uncountedNanos = 0;
        return dozed;
    }

    synchronized void opening() {
        count();
        dozing = false;
        linksEver++;
        linksOpen++;
    }

    synchronized void closed() {
        linksOpen--;
    }

    /** How many links there have been; empty if one is open. */
    synchronized OptionalLong quietAfter() {
        return linksOpen == 0 ? OptionalLong.of(linksEver) : OptionalLong.empty();
    }

    /** No link can open meanwhile. */
    synchronized boolean beginIfQuietAfter(long links, Dozing start) throws MachineException {
        if (quietAfter().equals(OptionalLong.of(links))) {
            start.begin();
            count();
            dozing = true;
        }
        return dozing;
    }

    private void count() {
        long now = System.nanoTime();
        uncountedNanos += dozing ? now - countedUntil : 0;
        countedUntil = now;
    }
}
