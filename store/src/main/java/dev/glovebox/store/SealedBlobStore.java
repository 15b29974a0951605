package dev.glovebox.store;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.Stream;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts blobs on their way to a bucket. Listings give their sizes as stored.
 *
 * <p>An object is a mark, a salt, and segments under AES-256-GCM, of which only the last is short. Its key depends on the
 * salt and on its name, and each nonce on the segment's number, so an object that was cut, reordered or renamed does not
 * open. An object without the mark is from before blobs were sealed, and is read as it is.
 */
final class SealedBlobStore implements BlobStore {
    static final int SEGMENT_BYTES = 64 * 1024;

    private static final byte[] MARK = HexFormat.of().parseHex("894742587365616c6564000d0a1aff01");
    private static final int SALT_BYTES = 24;
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BYTES = 16;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final BlobStore stored;
    private final MasterKey masterKey;

    SealedBlobStore(BlobStore stored, MasterKey masterKey) {
        this.stored = stored;
        this.masterKey = masterKey;
    }

    static long storedBytes(long contentBytes) {
        return MARK.length + SALT_BYTES + contentBytes + (contentBytes / SEGMENT_BYTES + 1) * TAG_BYTES;
    }

    @Override
    public boolean put(String key, InputStream content, long maxBytes) throws IOException {
        byte[] salt = new byte[SALT_BYTES];
        RANDOM.nextBytes(salt);
        byte[] header = ByteBuffer.allocate(MARK.length + SALT_BYTES)
                .put(MARK)
                .put(salt)
                .array();
        return stored.put(
                key,
                new Segments(key, salt, Cipher.ENCRYPT_MODE, header, content),
                storedBytes(Math.min(maxBytes, Long.MAX_VALUE / 2)));
    }

    @Override
    public InputStream open(String key) throws IOException {
        InputStream object = stored.open(key);
        try {
            byte[] start = object.readNBytes(MARK.length);
            return Arrays.equals(start, MARK)
                    ? new Segments(key, object.readNBytes(SALT_BYTES), Cipher.DECRYPT_MODE, new byte[0], object)
                    : new SequenceInputStream(new ByteArrayInputStream(start), object);
        } catch (IOException e) {
            object.close();
            throw e;
        }
    }

    @Override
    public boolean exists(String key) throws IOException {
        return stored.exists(key);
    }

    @Override
    public void delete(String key) throws IOException {
        stored.delete(key);
    }

    @Override
    public Stream<Entry> list(String prefix) throws IOException {
        return stored.list(prefix);
    }

    @Override
    public long freeBytes() {
        return stored.freeBytes();
    }

    @Override
    public void close() {
        stored.close();
    }

    /** Seals or opens one segment at a time, as it is read. */
    private final class Segments extends InputStream {
        private final String name;
        private final SecretKeySpec key;
        private final int mode;
        private final InputStream source;
        private ByteArrayInputStream ready;
        private long number;
        private boolean ended;

        Segments(String name, byte[] salt, int mode, byte[] first, InputStream source) {
            this.name = name;
            this.key = new SecretKeySpec(
                    masterKey.derive("blob v1 " + HexFormat.of().formatHex(salt) + " " + name), "AES");
            this.mode = mode;
            this.source = source;
            this.ready = new ByteArrayInputStream(first);
        }

        @Override
        public int read() throws IOException {
            return filled().read();
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            return length == 0 ? 0 : filled().read(into, offset, length);
        }

        @Override
        public void close() throws IOException {
            source.close();
        }

        private ByteArrayInputStream filled() throws IOException {
            if (ready.available() > 0 || ended) {
                return ready;
            }
            int whole = SEGMENT_BYTES + (mode == Cipher.DECRYPT_MODE ? TAG_BYTES : 0);
            byte[] segment = source.readNBytes(whole);
            byte[] nonce = ByteBuffer.allocate(NONCE_BYTES).putLong(number).array();
            try {
                Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
                cipher.init(mode, key, new GCMParameterSpec(TAG_BYTES * Byte.SIZE, nonce));
                ready = new ByteArrayInputStream(cipher.doFinal(segment));
            } catch (GeneralSecurityException e) {
                throw new IOException("the object " + name + " is damaged, or sealed under another master key", e);
            }
            number++;
            ended = segment.length < whole;
            return ready;
        }
    }
}
