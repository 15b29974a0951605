package dev.glovebox.machine.helper;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.Attestation;
import dev.glovebox.machine.SparseFile;
import dev.glovebox.machine.linux.Blake2;
import dev.glovebox.machine.linux.Descriptor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.concurrent.Semaphore;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** Makes and checks attestations, under a key that every helper of the fleet has, and no server. */
public final class Notary {
    /** For a server that is not a node. It refuses everything. */
    public static final Notary NONE = new Notary((SecretKeySpec) null);

    private static final String ALGORITHM = "HmacSHA256";
    private static final int READERS = 16;

    private record Content(long dataBytes, String digest) {}

    private final @Nullable SecretKeySpec key;
    private final Semaphore readers = new Semaphore(READERS, true);

    public Notary(byte[] key) {
        this(new SecretKeySpec(key, ALGORITHM));
    }

    private Notary(@Nullable SecretKeySpec key) {
        this.key = key;
    }

    /** @param file one that nobody can change */
    Attestation attest(String id, Attestation.Kind kind, String format, Descriptor file) throws IOException {
        long bytes = Files.size(file.path());
        Content content = read(file);
        String mac = mac(new Attestation(id, kind, format, bytes, content.dataBytes(), content.digest(), ""));
        return new Attestation(id, kind, format, bytes, content.dataBytes(), content.digest(), mac);
    }

    void requireGenuine(Attestation claim) throws IOException {
        if (!MessageDigest.isEqual(mac(claim).getBytes(UTF_8), claim.mac().getBytes(UTF_8))) {
            throw new IOException("its saved files were not written by a node of this fleet");
        }
    }

    /** @param file one that nobody can change */
    void requireContent(Attestation genuine, Descriptor file) throws IOException {
        if (Files.size(file.path()) != genuine.bytes() || !read(file).digest().equals(genuine.digest())) {
            throw new IOException("its files are not those that were saved");
        }
    }

    void requireKey() throws IOException {
        if (key == null) {
            throw new IOException("this server is not a node");
        }
    }

    private Content read(Descriptor descriptor) throws IOException {
        SparseFile file = new SparseFile(descriptor);
        readers.acquireUninterruptibly();
        try (Blake2 digest = new Blake2()) {
            long dataBytes = 0;
            for (long index = file.next(0); index >= 0; index = file.next(index + 1)) {
                byte[] chunk = file.read(index);
                if (chunk.length > 0) {
                    digest.update(ByteBuffer.allocate(Long.BYTES).putLong(index).array());
                    digest.update(chunk);
                    dataBytes += chunk.length - chunk.length % SparseFile.BLOCK_BYTES;
                }
            }
            return new Content(dataBytes, digest.finish());
        } finally {
            readers.release();
        }
    }

    private String mac(Attestation claim) throws IOException {
        requireKey();
        // No part of a genuine one has a line feed, so no other parts give the same text.
        String text = String.join(
                "\n",
                "attestation v1",
                claim.id(),
                claim.kind().name(),
                claim.format(),
                Long.toString(claim.bytes()),
                Long.toString(claim.dataBytes()),
                claim.digest());
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            return HexFormat.of().formatHex(mac.doFinal(text.getBytes(UTF_8)));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
