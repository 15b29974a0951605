package dev.glovebox.store;

/** What was used over some days. A gigabyte is 2^30 bytes, and a month 730 hours.
 *
 * @param group the tag as key=value, the worker, or the day as 2026-01-31; empty for what has none
 * @param vcpuHours wall time, multiplied by vCPUs
 */
public record Usage(
        Project project,
        String group,
        double activeCpuHours,
        double vcpuHours,
        double memoryGbHours,
        long creations,
        long ingressBytes,
        long egressBytes,
        double snapshotGbMonths,
        double driveGbMonths) {
    public static final double GIGABYTE = 1 << 30;

    public enum Grouping {
        PROJECT,
        TAG,
        WORKER,
        DAY
    }
}
