package dev.glovebox.machine;

/** The operator's limits for each guest. The helper enforces them whatever the server asks for. */
public record GuestLimits(int vcpus, int processes, DataSize disk) {
    public static final int MEGABYTES_PER_VCPU = 2048;
    public static final int MIN_MEGABYTES = 256;
}
