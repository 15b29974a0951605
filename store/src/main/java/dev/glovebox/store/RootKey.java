package dev.glovebox.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.Optional;

/** The master key as the operator gave it, which stays with root. What runs in a jail gets {@link #forServer}. */
public final class RootKey {
    private static final int MAX_FILE_BYTES = 100;

    private final byte[] key;

    private RootKey(byte[] key) {
        this.key = key;
    }

    /** @param source for the message, which never quotes the text */
    public static RootKey parse(String source, Secret text) throws IOException {
        return new RootKey(MasterKey.decode(source, text));
    }

    /** That which {@link #withdraw} put there. */
    public static Optional<RootKey> keptIn(Path rootDirectory) throws IOException {
        Path file = rootDirectory.resolve(MasterKey.FILE);
        return Files.exists(file)
                ? Optional.of(parse(file.toString(), new Secret(Files.readString(file, ISO_8859_1))))
                : Optional.empty();
    }

    /** That of a single server, which made the file and may have made it a link. */
    public static RootKey ofServer(Path serverDirectory) throws IOException {
        Path file = serverDirectory.resolve(MasterKey.FILE);
        return parse(file.toString(), new Secret(readUntrusted(file)));
    }

    /** It gives every key that {@link MasterKey#derive} does, and no other. */
    public Secret forServer() {
        return Midstates.of(key);
    }

    /** With which the fleet's helpers vouch for disks. */
    public byte[] forAttestations() {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-512");
            digest.update("glovebox attestations v1\0".getBytes(ISO_8859_1));
            return digest.digest(key);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Moves a migrated data directory's own copy of this key out of its server's reach. No server may be running. */
    public void withdraw(Path serverDirectory, Path rootDirectory) throws IOException {
        Path file = serverDirectory.resolve(MasterKey.FILE);
        String text = Base64.getEncoder().encodeToString(key);
        if (!Move.DATABASE.isBegun(serverDirectory) || !readUntrusted(file).equals(text)) {
            return;
        }
        Path kept = rootDirectory.resolve(MasterKey.FILE);
        Notes.write(kept, text);
        Files.setPosixFilePermissions(kept, PosixFilePermissions.fromString("rw-------"));
        // Made anew, since the server may have left a link by that name.
        Path note = serverDirectory.resolve(MasterKey.MOVED);
        Files.deleteIfExists(note);
        Files.write(note, new byte[0], StandardOpenOption.CREATE_NEW);
        Files.delete(file);
    }

    /** Empty unless it is a plain file. */
    private static String readUntrusted(Path file) throws IOException {
        if (!Files.isRegularFile(file, NOFOLLOW_LINKS)) {
            return "";
        }
        try (InputStream content = Files.newInputStream(file, NOFOLLOW_LINKS)) {
            return new String(content.readNBytes(MAX_FILE_BYTES), ISO_8859_1).strip();
        }
    }
}
