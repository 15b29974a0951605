package dev.glovebox.store;

public enum StopReason {
    REQUESTED,
    SNAPSHOT,
    TIMEOUT,
    EXITED,
    ERROR
}
