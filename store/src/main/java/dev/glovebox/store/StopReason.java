package dev.glovebox.store;

public enum StopReason {
    REQUESTED,
    TIMEOUT,
    EXITED,
    ERROR
}
