package dev.glovebox.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Base64;
import java.util.Optional;
import java.util.function.UnaryOperator;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** The one secret of a server: given to it, or in a file beside the database. Every other key comes from it or is sealed by it. */
public final class MasterKey {
    private static final int KEY_BYTES = 32;
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BITS = 128;
    private static final String SEALED = "v1.";

    static final String FILE = "master.key";
    /** Left in the file's place when root takes it. */
    static final String MOVED = FILE + ".moved";
    /** The name among the server's keys of what proves that a key is the database's. */
    static final String CHECK = "master key check";

    private static final SecureRandom RANDOM = new SecureRandom();

    private final UnaryOperator<byte[]> mac;

    private MasterKey(UnaryOperator<byte[]> mac) {
        this.mac = mac;
    }

    /**
     * @param source for the message, which never quotes the text
     * @param text the key in base64, or what {@link RootKey#forServer} made of it
     */
    public static MasterKey parse(String source, Secret text) throws IOException {
        if (text.reveal().startsWith(Midstates.PREFIX)) {
            return new MasterKey(new Midstates(text)::mac);
        }
        byte[] key = decode(source, text);
        return new MasterKey(message -> hmac(key, message));
    }

    static byte[] decode(String source, Secret text) throws IOException {
        String base64 = text.reveal().strip();
        if (!base64.matches("[A-Za-z0-9+/]{43}=")) {
            throw new IOException(source + " must hold " + KEY_BYTES + " bytes in base64");
        }
        return Base64.getDecoder().decode(base64);
    }

    /**
     * A key that is given must be the one that the database has been used with, and is needed from then on.
     *
     * @param given null for the data directory's own
     */
    public static MasterKey of(Database database, Path directory, @Nullable MasterKey given) throws IOException {
        boolean hasFile = Files.exists(directory.resolve(FILE));
        Optional<String> check = database.sealed().serverKey(CHECK);
        if (given == null && !hasFile && check.isPresent()) {
            throw new IOException("this database needs its master key, in GLOVEBOX_MASTER_KEY or --master-key-file");
        }
        if (given != null
                && hasFile
                && check.isEmpty()
                && !MessageDigest.isEqual(given.derive(CHECK), in(directory).derive(CHECK))) {
            throw new IOException(
                    "the master key that was given is not this data directory's, which is in server/" + FILE);
        }
        MasterKey key = given != null ? given : in(directory);
        if (given != null || check.isPresent()) {
            key.check(database);
        }
        return key;
    }

    /** The first key to be checked against a database is its key. */
    void check(Database database) throws IOException {
        String stored = database.sealed()
                .serverKey(CHECK)
                .orElseGet(() -> database.sealed().setServerKeyIfAbsent(CHECK, seal(CHECK, "")));
        if (open(CHECK, stored).isEmpty()) {
            throw new IOException("the master key is not the one that this database was written with");
        }
    }

    /** Makes it on first use. */
    public static MasterKey in(Path directory) throws IOException {
        Path file = directory.resolve(FILE);
        if (!Files.exists(file)) {
            if (Files.exists(directory.resolve(MOVED))) {
                throw new IOException(
                        "this data directory has been a node's, and its master key is in machine/%s; give it in GLOVEBOX_MASTER_KEY or --master-key-file"
                                .formatted(FILE));
            }
            Path draft = Files.createTempFile(directory, "master", ".draft");
            try {
                Files.write(draft, Base64.getEncoder().encode(random(KEY_BYTES)), StandardOpenOption.SYNC);
                // A link, unlike a rename, fails if another process got there first.
                Files.createLink(file, draft);
            } catch (FileAlreadyExistsException _) {
                // That process's key is the key.
            } finally {
                Files.delete(draft);
            }
        }
        return parse(FILE + " in the data directory", new Secret(Files.readString(file, ISO_8859_1)));
    }

    public byte[] derive(String purpose) {
        return mac.apply(purpose.getBytes(UTF_8));
    }

    public static byte[] hmac(byte[] key, byte[] message) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
            return mac.doFinal(message);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** @param owner what it belongs to; it opens for no other, so it cannot be moved to another's row */
    public String seal(String owner, String text) {
        byte[] nonce = random(NONCE_BYTES);
        try {
            byte[] sealed = cipher(Cipher.ENCRYPT_MODE, owner, nonce).doFinal(text.getBytes(UTF_8));
            return SEALED
                    + Base64.getEncoder()
                            .encodeToString(ByteBuffer.allocate(NONCE_BYTES + sealed.length)
                                    .put(nonce)
                                    .put(sealed)
                                    .array());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Empty if it was sealed under another key or for another owner, or is damaged. */
    public Optional<String> open(String owner, String sealed) {
        try {
            byte[] bytes =
                    Base64.getDecoder().decode(sealed.startsWith(SEALED) ? sealed.substring(SEALED.length()) : "");
            Cipher cipher = cipher(Cipher.DECRYPT_MODE, owner, Arrays.copyOf(bytes, NONCE_BYTES));
            return Optional.of(new String(cipher.doFinal(bytes, NONCE_BYTES, bytes.length - NONCE_BYTES), UTF_8));
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    private Cipher cipher(int mode, String owner, byte[] nonce) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(
                mode, new SecretKeySpec(derive("sealing v1 " + owner), "AES"), new GCMParameterSpec(TAG_BITS, nonce));
        return cipher;
    }

    private static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }
}
