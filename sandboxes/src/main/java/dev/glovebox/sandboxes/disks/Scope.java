package dev.glovebox.sandboxes.disks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.store.BlobStore;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Project;
import dev.glovebox.store.StoreUnavailableException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.HexFormat;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * The objects that may be shared: one project's, or the base images'. Each scope has keys of its own, so equal chunks of
 * two tenants have nothing in common.
 *
 * <p>An object is a version byte, a nonce, and its compressed content under AES-256-GCM, with a key of its own that
 * depends on where it is.
 */
final class Scope {
    /** A project's has one space. */
    static final String BASE_IMAGES = "images";

    private static final byte VERSION = 1;
    private static final int HEADER_BYTES = 1 + 12;
    private static final int TAG_BYTES = 16;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final BlobStore blobs;
    private final byte[] naming;
    private final byte[] sealing;

    Scope(BlobStore blobs, MasterKey key, String name) {
        this.blobs = blobs;
        this.naming = key.derive("chunk names v1 " + name);
        this.sealing = key.derive("chunk contents v1 " + name);
    }

    static String of(Project project) {
        return project.team() + " " + project.name();
    }

    String name(byte[] chunk) {
        return HexFormat.of().formatHex(MasterKey.hmac(naming, chunk));
    }

    void put(String key, byte[] content) throws IOException {
        byte[] sealed = seal(key, Compression.compress(content));
        blobs.put(key, new ByteArrayInputStream(sealed), sealed.length);
    }

    byte[] get(String key, int maxBytes) throws IOException {
        byte[] sealed = read(key, HEADER_BYTES + Compression.HEADER_BYTES + maxBytes + TAG_BYTES + 1);
        try {
            if (sealed.length < HEADER_BYTES + TAG_BYTES || sealed[0] != VERSION) {
                throw new IOException("the object " + key + " is damaged, or from a newer Glovebox");
            }
            return Compression.expand(
                    cipher(Cipher.DECRYPT_MODE, key, sealed)
                            .doFinal(sealed, HEADER_BYTES, sealed.length - HEADER_BYTES),
                    maxBytes);
        } catch (GeneralSecurityException e) {
            throw new IOException("the object " + key + " is damaged", e);
        }
    }

    private byte[] read(String key, int maxBytes) throws IOException {
        InputStream object = blobs.open(key);
        try (object) {
            return object.readNBytes(maxBytes);
        } catch (IOException e) {
            String message = "the blob store broke off a download; try again shortly";
            throw new IOException(message, new StoreUnavailableException(message, e));
        }
    }

    private byte[] seal(String key, ByteBuffer content) {
        byte[] header = new byte[HEADER_BYTES];
        RANDOM.nextBytes(header);
        header[0] = VERSION;
        ByteBuffer sealed = ByteBuffer.allocate(HEADER_BYTES + content.remaining() + TAG_BYTES);
        try {
            cipher(Cipher.ENCRYPT_MODE, key, header).doFinal(content, sealed.put(header));
            return sealed.array();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private Cipher cipher(int mode, String key, byte[] header) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(
                mode,
                new SecretKeySpec(MasterKey.hmac(sealing, key.getBytes(UTF_8)), "AES"),
                new GCMParameterSpec(TAG_BYTES * Byte.SIZE, header, 1, HEADER_BYTES - 1));
        return cipher;
    }
}
