package dev.glovebox.machine;

/**
 * What the host has counted of a guest since it started. The bytes are all that crossed its links.
 *
 * @param idlePercent of one core: the least that its runtime takes while the guest does nothing
 */
public record GuestUsage(boolean running, long cpuMillis, int idlePercent, long ingress, long egress) {
    public static final GuestUsage GONE = new GuestUsage(false, 0, 0, 0, 0);

    public GuestUsage plus(boolean runsNow, long moreCpu, long moreIngress, long moreEgress) {
        return new GuestUsage(runsNow, cpuMillis + moreCpu, idlePercent, ingress + moreIngress, egress + moreEgress);
    }
}
