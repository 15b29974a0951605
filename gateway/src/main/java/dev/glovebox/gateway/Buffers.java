package dev.glovebox.gateway;

/** Counts what one sandbox's traffic holds in the gateway, against its own limit and its owner's memory. */
final class Buffers {
    private static final long MAX_BYTES = 128L << 20;

    private final Gateway.Owner owner;
    private long held;

    Buffers(Gateway.Owner owner) {
        this.owner = owner;
    }

    boolean take(long bytes) {
        boolean taken = held + bytes <= MAX_BYTES && (bytes == 0 || owner.takeMemory(bytes));
        held += taken ? bytes : 0;
        return taken;
    }

    void giveBack(long bytes) {
        held -= bytes;
        owner.giveBackMemory(bytes);
    }
}
