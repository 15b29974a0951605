package dev.glovebox.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.NoSuchFileException;

/** Ties a fleet's database to one bucket. A node with another would save snapshots that no other could read. */
final class BucketMark {
    private static final String BLOB = "fleet";
    private static final String ID = "bucket";
    private static final String MARKED = "bucket marked";
    private static final int MAX_BYTES = 100;

    private BucketMark() {}

    static void check(SealedTable table, BlobStore blobs, S3Address address) throws IOException {
        String id = table.setServerKeyIfAbsent(ID, Ids.randomHex(16));
        boolean marked = table.serverKey(MARKED).isPresent();
        if (!marked && !blobs.exists(BLOB)) {
            blobs.put(BLOB, new ByteArrayInputStream(id.getBytes(UTF_8)), MAX_BYTES);
        }
        try (InputStream mark = blobs.open(BLOB)) {
            if (!new String(mark.readNBytes(MAX_BYTES), UTF_8).equals(id)) {
                throw new IOException(address + " belongs to another fleet's database; give another bucket or prefix");
            }
        } catch (NoSuchFileException e) {
            throw new IOException(
                    address + " is not this fleet's blob store; give the one that its other nodes have", e);
        }
        table.setServerKeyIfAbsent(MARKED, "");
    }
}
