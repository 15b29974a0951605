package dev.glovebox.sandboxes.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * One name in a guest's directory, as the guest tells it.
 *
 * @param name with U+FFFD for what is not UTF-8
 * @param isDirectory also for a link that leads to one, as the size and permissions are its target's
 */
public record DirectoryEntry(
        String name, boolean isDirectory, boolean isLink, int permissions, long bytes, long modifiedSeconds) {
    private static final int FIXED_BYTES = 24;
    private static final int MAX_NAME_BYTES = 255;
    private static final int TYPE_MASK = 0170000;
    private static final int LINK = 0120000;
    private static final long YEAR_10000 = 253_402_300_800L;

    static DirectoryEntry read(ByteBuffer from) throws ProtocolException {
        if (from.remaining() <= FIXED_BYTES || from.remaining() > FIXED_BYTES + MAX_NAME_BYTES) {
            throw new ProtocolException("the agent sent a malformed entry");
        }
        int mode = from.getInt();
        boolean isDirectory = from.getInt() != 0;
        long bytes = Math.max(0, from.getLong());
        long modified = Math.clamp(from.getLong(), 0, YEAR_10000);
        String name = UTF_8.decode(from).toString();
        if (name.matches("(?s)\\.\\.?|.*[/\\x00].*")) {
            throw new ProtocolException("the agent sent a path for a name");
        }
        return new DirectoryEntry(name, isDirectory, (mode & TYPE_MASK) == LINK, mode & 07777, bytes, modified);
    }
}
