package dev.glovebox.machine;

/** @param room about how many more guests it would admit */
public record HostStatus(Isolation isolation, int guests, int room) {}
