package dev.glovebox.machine;

public enum GuestStatus {
    RUNNING,
    /** It has run into a limit that the host enforces, and is about to be ended for that. */
    OVER_LIMIT,
    /** Its memory is on disk, and it has no runtime. */
    PAUSED,
    ENDED
}
