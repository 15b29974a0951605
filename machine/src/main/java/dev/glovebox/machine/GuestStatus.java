package dev.glovebox.machine;

/**
 * @param memoryKills how many of the runtime's processes the host has killed at the guest's memory limit. On gVisor
 *     each guest process is one of them, so the guest can outlive that.
 */
public record GuestStatus(boolean running, long memoryKills) {
    public static final GuestStatus ENDED = new GuestStatus(false, 0);
}
