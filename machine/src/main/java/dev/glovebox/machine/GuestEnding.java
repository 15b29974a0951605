package dev.glovebox.machine;

import org.jspecify.annotations.Nullable;

/**
 * What the host saw of a guest that has ended.
 *
 * @param console the end of the runtime's and the guest's console; the guest can write anything there
 */
public record GuestEnding(@Nullable Cause cause, String console) {
    /** Why the host ended the guest, or why its disks are not to be trusted. */
    public enum Cause {
        MEMORY,
        PROCESSES,
        HOST_MEMORY,
        HOST_PROCESSES,
        HOST_DISK,
        DISK_ERROR
    }
}
