package dev.glovebox.machine;

import java.util.List;

/**
 * The room on the data directory's disk, in bytes.
 *
 * @param wanted how much must be free for the next guest, and for any work that has just been refused
 * @param pool what all disks and saved memory take together
 * @param waiting the ids of guests that are frozen until there is room, or some of them if there are hundreds
 */
public record DiskSpace(long total, long free, long reserve, long wanted, long pool, List<String> waiting) {}
