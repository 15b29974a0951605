package dev.glovebox.machine;

/** @param wanted how much must be free for the next guest, and for any work that has just been refused */
public record DiskSpace(long free, long reserve, long wanted) {}
