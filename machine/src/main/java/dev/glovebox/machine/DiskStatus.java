package dev.glovebox.machine;

public enum DiskStatus {
    MISSING,
    IDLE,
    /** By a guest that may write to it, paused or not. */
    IN_USE
}
