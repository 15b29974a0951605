package dev.glovebox.machine;

/**
 * What the host has counted of a guest since it started. The bytes are all that crossed its links.
 *
 * @param idlePercent of one core: the least that its runtime takes while the guest does nothing
 * @param memoryBytes what it holds now, its runtime and cached files included
 */
public record GuestUsage(
        boolean running, long cpuMillis, int idlePercent, long ingress, long egress, long memoryBytes) {
    public static final GuestUsage GONE = none(0);

    public static GuestUsage none(int idlePercent) {
        return new GuestUsage(false, 0, idlePercent, 0, 0, 0);
    }

    public GuestUsage plus(boolean runsNow, long moreCpu, long moreIngress, long moreEgress) {
        return new GuestUsage(runsNow, cpuMillis + moreCpu, idlePercent, ingress + moreIngress, egress + moreEgress, 0);
    }

    public GuestUsage holding(long bytes) {
        return new GuestUsage(running, cpuMillis, idlePercent, ingress, egress, bytes);
    }
}
