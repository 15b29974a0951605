package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Collects this process's dead children. Detached runtimes, and all that a killed runtime leaves, become its children
 * too, and would otherwise stay as zombies on a host whose init is slow to reap, or never does.
 */
public final class Reaper {
    private static final int PR_SET_CHILD_SUBREAPER = 36;
    private static final int P_ALL = 0;
    private static final int P_PID = 1;
    private static final int WNOHANG = 1;
    private static final int WEXITED = 4;
    private static final int WNOWAIT = 0x1000000;
    private static final int CLD_EXITED = 1;
    private static final int SIGINFO_BYTES = 128;
    private static final int CODE_OFFSET = 8;
    private static final int PID_OFFSET = 16;
    private static final int STATUS_OFFSET = 24;

    /** Held for reading while a child is started and listed, so that none is collected before its owner is known. */
    private static final ReadWriteLock LOCK = new ReentrantReadWriteLock();

    private static final Map<Integer, HostProcess> OWNED = new ConcurrentHashMap<>();

    private Reaper() {}

    /** After this, ProcessBuilder must not be used: its children's exit codes would be taken. */
    public static void adoptOrphans() throws ErrnoException {
        Libc.call("become a subreaper", "prctl", PR_SET_CHILD_SUBREAPER, 1);
        Thread.ofPlatform().name("reaper").daemon().start(() -> {
            while (true) {
                if (!collectAny(0)) {
                    LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
                }
            }
        });
    }

    /** Collects those that are dead now. */
    public static void sweep() {
        while (collectAny(WNOHANG)) {
            Thread.onSpinWait();
        }
    }

    static HostProcess start(Stage.Task<HostProcess> spawn) throws IOException {
        LOCK.readLock().lock();
        try {
            HostProcess child = spawn.run();
            OWNED.put(child.pid(), child);
            return child;
        } finally {
            LOCK.readLock().unlock();
        }
    }

    /** Gives an owned child its exit code, if it has ended. */
    static void collect(int pid) {
        LOCK.writeLock().lock();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment information = arena.allocate(SIGINFO_BYTES, 8);
            if (Libc.callUnchecked("waitid", P_PID, pid, information, WEXITED | WNOHANG) == 0
                    && information.get(JAVA_INT, PID_OFFSET) == pid) {
                HostProcess owner = OWNED.remove(pid);
                if (owner != null) {
                    owner.ended(information.get(JAVA_INT, STATUS_OFFSET)
                            + (information.get(JAVA_INT, CODE_OFFSET) == CLD_EXITED ? 0 : 128));
                }
            }
        } finally {
            LOCK.writeLock().unlock();
        }
    }

    private static boolean collectAny(int flags) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment information = arena.allocate(SIGINFO_BYTES, 8);
            if (Libc.callUnchecked("waitid", P_ALL, 0, information, WEXITED | WNOWAIT | flags) != 0
                    || information.get(JAVA_INT, PID_OFFSET) == 0) {
                return false;
            }
            collect(information.get(JAVA_INT, PID_OFFSET));
            return true;
        }
    }
}
