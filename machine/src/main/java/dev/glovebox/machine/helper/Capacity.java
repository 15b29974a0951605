package dev.glovebox.machine.helper;

import dev.glovebox.machine.DataSize;

/**
 * How full the host may get. Guests mostly use a sliver of what they ask for, so admission goes by measured use against
 * the reserves, and the sum of what was asked for may exceed what the host has by the ratios.
 */
public record Capacity(
        DataSize memoryReserve,
        DataSize diskReserve,
        double memoryOvercommit,
        double diskOvercommit,
        int maxSandboxes,
        int templates) {}
