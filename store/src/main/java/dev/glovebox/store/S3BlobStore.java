package dev.glovebox.store;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.exception.SdkServiceException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.utils.Md5Utils;

/** An object for each blob. A put holds one part in memory at a time, so that it can be sent again. */
public final class S3BlobStore implements BlobStore {
    /** The least that S3 takes. It takes 10,000 of them. */
    private static final int PART_BYTES = 5 << 20;

    private static final Duration LONGEST_UPLOAD = Duration.ofDays(1);
    private static final String CONTENT_TYPE = "application/octet-stream";

    private final S3Client s3;
    private final S3Address address;
    private final String bucket;

    S3BlobStore(S3Address address) throws IOException {
        this.s3 = S3Clients.of(address);
        this.address = address;
        this.bucket = address.bucket();
    }

    /** Fails unless the bucket can be listed. */
    public static BlobStore open(S3Address address) throws IOException {
        S3BlobStore store = new S3BlobStore(address);
        try {
            store.s3.listObjectsV2(list ->
                    list.bucket(address.bucket()).prefix(address.prefix()).maxKeys(1));
            store.abortUploadsBefore(Instant.now().minus(LONGEST_UPLOAD));
            return store;
        } catch (SdkException e) {
            store.close();
            throw new IOException("cannot list %s: %s".formatted(address, e.getMessage()), e);
        }
    }

    @Override
    public boolean put(String key, InputStream content, long maxBytes) throws IOException {
        String name = name(key);
        byte[] first = nextPart(content, maxBytes);
        if (first.length > maxBytes) {
            return false;
        }
        try {
            if (first.length == PART_BYTES) {
                return putInParts(name, first, content, maxBytes);
            }
            s3.putObject(put -> put.bucket(bucket).key(name).contentMD5(checksum(first)), body(first));
            return true;
        } catch (SdkException e) {
            throw failure("store", key, e);
        }
    }

    @Override
    public InputStream open(String key) throws IOException {
        String name = name(key);
        try {
            return s3.getObject(get -> get.bucket(bucket).key(name));
        } catch (NoSuchKeyException _) {
            throw new NoSuchFileException(key);
        } catch (SdkException e) {
            throw failure("read", key, e);
        }
    }

    @Override
    public boolean exists(String key) throws IOException {
        String name = name(key);
        try {
            s3.headObject(head -> head.bucket(bucket).key(name));
            return true;
        } catch (NoSuchKeyException _) {
            return false;
        } catch (SdkException e) {
            throw failure("find", key, e);
        }
    }

    @Override
    public void delete(String key) throws IOException {
        String name = name(key);
        try {
            s3.deleteObject(delete -> delete.bucket(bucket).key(name));
        } catch (SdkException e) {
            throw failure("delete", key, e);
        }
    }

    @Override
    public Stream<Entry> list(String prefix) throws IOException {
        return Stream.iterate(
                        page(BlobKeys.checkedPrefix(prefix), null), Objects::nonNull, last -> pageAfter(prefix, last))
                .flatMap(page -> page.contents().stream())
                .map(object -> new Entry(object.key().substring(address.prefix().length()), object.size()))
                // Some tools make an empty object for each directory.
                .filter(entry -> !entry.key().isEmpty() && !entry.key().endsWith("/"));
    }

    @Override
    public long freeBytes() {
        return Long.MAX_VALUE;
    }

    @Override
    public void close() {
        s3.close();
    }

    /** A server that is killed during an upload leaves parts, which no listing of objects shows. */
    private void abortUploadsBefore(Instant time) {
        try {
            s3.listMultipartUploads(list -> list.bucket(bucket).prefix(address.prefix())).uploads().stream()
                    .filter(upload ->
                            upload.initiated() != null && upload.initiated().isBefore(time))
                    .forEach(upload -> abort(upload.key(), upload.uploadId()));
        } catch (SdkException e) {
            LoggerFactory.getLogger(S3BlobStore.class)
                    .warn("cannot look for unfinished uploads in {}: {}", address, e.getMessage());
        }
    }

    private ListObjectsV2Response page(String prefix, @Nullable String token) throws IOException {
        try {
            return s3.listObjectsV2(list ->
                    list.bucket(bucket).prefix(address.prefix() + prefix).continuationToken(token));
        } catch (SdkException e) {
            throw failure("list", prefix, e);
        }
    }

    private @Nullable ListObjectsV2Response pageAfter(String prefix, ListObjectsV2Response last) {
        try {
            return Objects.equals(last.isTruncated(), true) ? page(prefix, last.nextContinuationToken()) : null;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean putInParts(String name, byte[] first, InputStream content, long maxBytes) throws IOException {
        String id = s3.createMultipartUpload(
                        create -> create.bucket(bucket).key(name).contentType(CONTENT_TYPE))
                .uploadId();
        boolean completed = false;
        try {
            List<CompletedPart> parts = new ArrayList<>();
            long room = maxBytes;
            for (byte[] part = first; part.length > 0; part = nextPart(content, room)) {
                room -= part.length;
                if (room < 0) {
                    return false;
                }
                int number = parts.size() + 1;
                String checksum = checksum(part);
                String tag = s3.uploadPart(
                                upload -> upload.bucket(bucket)
                                        .key(name)
                                        .uploadId(id)
                                        .partNumber(number)
                                        .contentMD5(checksum),
                                body(part))
                        .eTag();
                parts.add(CompletedPart.builder().partNumber(number).eTag(tag).build());
            }
            s3.completeMultipartUpload(complete ->
                    complete.bucket(bucket).key(name).uploadId(id).multipartUpload(upload -> upload.parts(parts)));
            completed = true;
            return true;
        } finally {
            if (!completed) {
                abort(name, id);
            }
        }
    }

    private void abort(String name, String id) {
        try {
            s3.abortMultipartUpload(abort -> abort.bucket(bucket).key(name).uploadId(id));
        } catch (SdkException e) {
            LoggerFactory.getLogger(S3BlobStore.class)
                    .warn("the parts of {} stay in the bucket: {}", name, e.getMessage());
        }
    }

    /** Reads one byte more than there is room for, at most. */
    private static byte[] nextPart(InputStream content, long room) throws IOException {
        return content.readNBytes((int) Math.min(PART_BYTES - 1, room) + 1);
    }

    /** A bucket with Object Lock refuses an upload that has none, and this is the kind that every store takes. */
    private static String checksum(byte[] bytes) {
        return Md5Utils.md5AsBase64(bytes);
    }

    private static RequestBody body(byte[] bytes) {
        return RequestBody.fromContentProvider(() -> new ByteArrayInputStream(bytes), bytes.length, CONTENT_TYPE);
    }

    private String name(String key) {
        return address.prefix() + BlobKeys.checked(key);
    }

    /** Tenants may be shown the message, so only the log says where the bucket is. */
    private IOException failure(String action, String key, SdkException cause) {
        LoggerFactory.getLogger(S3BlobStore.class).warn("cannot {} {}{}: {}", action, address, key, cause.getMessage());
        if (cause instanceof SdkServiceException answer && answer.statusCode() < 500 && answer.statusCode() != 429) {
            return new IOException(
                    "the blob store refused to %s '%s' (%d)".formatted(action, key, answer.statusCode()), cause);
        }
        String message = "the blob store is unavailable; try again shortly";
        return new IOException(message, new StoreUnavailableException(message, cause));
    }
}
