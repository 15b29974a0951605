package dev.glovebox.store;

/** Where a session is in its life. A sandbox has the status of its newest session. */
public enum Status {
    PENDING,
    RUNNING,
    STOPPING,
    STOPPED,
    FAILED
}
