package dev.glovebox.store;

/** Bytes into and out of a sandbox. */
public record Traffic(long ingress, long egress) {
    public static final Traffic NONE = new Traffic(0, 0);
}
