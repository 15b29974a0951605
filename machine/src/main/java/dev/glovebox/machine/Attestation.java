package dev.glovebox.machine;

/**
 * A root helper's word that it exported some bytes under an id. The server can neither make one nor change any part.
 *
 * @param dataBytes how many of them are in blocks that are not all zeros
 */
public record Attestation(String id, Kind kind, String format, long bytes, long dataBytes, String digest, String mac) {
    /** The names are part of what is stored. */
    public enum Kind {
        HOST_DISK,
        GUEST_DISK,
        BASE_IMAGE
    }
}
