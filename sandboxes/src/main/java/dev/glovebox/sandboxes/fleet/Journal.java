package dev.glovebox.sandboxes.fleet;

import static java.util.Objects.requireNonNull;

import dev.glovebox.store.BlobStore;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Copies files that only grow to the blob store, a few seconds behind, and brings them back on any node.
 *
 * <p>A file is kept as blocks, each under a key that ends in its number and its length. So no blob ever changes, and a
 * write that arrives late, from a node that was cut off, replaces nothing. A file must have one writer for life, or be
 * handed on whole.
 */
public final class Journal {
    static final int BLOCK_BYTES = 1 << 20;
    private static final int FOLDERS_AT_ONCE = 8;

    public record Content(long bytes, InputStream stream) {}

    private record Block(long number, long bytes) {
        static Block of(String key) {
            String[] parts = key.substring(key.lastIndexOf('/') + 1).split("-", 2);
            return new Block(Long.parseLong(parts[0]), Long.parseLong(parts[1]));
        }

        String key(String file) {
            return file + "/" + number + "-" + bytes;
        }
    }

    /** It is also the lock for sending its files. */
    private static final class Folder {
        /** By the file's key; null until the blob store has been asked. */
        private @Nullable Map<String, Long> sentBytes;
    }

    private final Path root;
    private final BlobStore blobs;
    private final Set<Path> changed = ConcurrentHashMap.newKeySet();
    private final Map<Path, Folder> folders = new ConcurrentHashMap<>();
    private volatile boolean failing;

    /** Folders are beneath the root. A file's name may have dots, but no hyphen. */
    public Journal(Path root, BlobStore blobs) {
        this.root = root;
        this.blobs = blobs;
    }

    /** For a file that has grown, or has been deleted. */
    public void touch(Path file) {
        changed.add(file);
    }

    /** Whether the last attempt to send something failed. */
    public boolean isFailing() {
        return failing;
    }

    /** What cannot be sent is tried again by the next call. */
    public void sendChanged() {
        List.copyOf(changed).stream()
                .collect(Collectors.groupingBy(file -> requireNonNull(file.getParent())))
                .entrySet()
                .stream()
                .gather(Gatherers.mapConcurrent(FOLDERS_AT_ONCE, each -> trySend(each.getKey(), each.getValue())))
                .filter(sent -> !sent)
                .findAny()
                .ifPresent(_ -> failing = true);
    }

    /** Returns once the blob store has all that the folder has. */
    public void send(Path folder) throws IOException {
        Set<Path> files = new HashSet<>(Folders.list(folder));
        changed.stream().filter(file -> file.startsWith(folder)).forEach(files::add);
        send(folder, files);
    }

    /** @param into the folder itself, or any other that does not exist */
    public void restore(Path folder, Path into) throws IOException {
        Files.createDirectories(into);
        for (Map.Entry<String, List<Block>> file : blocksIn(key(folder)).entrySet()) {
            String name =
                    file.getKey().substring(file.getKey().lastIndexOf('/') + 1).replace('-', '.');
            try (InputStream content = join(file.getKey(), file.getValue())) {
                Files.copy(content, into.resolve(name));
            }
        }
    }

    /** Empty content if nothing of it was sent. */
    public Content open(Path file) throws IOException {
        List<Block> blocks = blocksIn(key(file)).getOrDefault(key(file), List.of());
        return new Content(length(blocks), join(key(file), blocks));
    }

    /** Deletes this node's copy. */
    public void drop(Path folder) throws IOException {
        synchronized (folders.computeIfAbsent(folder, _ -> new Folder())) {
            changed.removeIf(file -> file.startsWith(folder));
            try {
                Folders.delete(folder);
            } finally {
                folders.remove(folder);
            }
        }
    }

    /** The keys of all that the blob store has of it. */
    public List<String> keysOf(Path folderOrFile) throws IOException {
        return keys(key(folderOrFile));
    }

    private boolean trySend(Path folder, List<Path> files) {
        try {
            send(folder, files);
            return true;
        } catch (IOException _) {
            // The blob store logs it.
            return false;
        }
    }

    private void send(Path path, Collection<Path> files) throws IOException {
        Folder folder = folders.computeIfAbsent(path, _ -> new Folder());
        synchronized (folder) {
            if (!Files.exists(path)) {
                drop(path);
                return;
            }
            files.forEach(changed::remove);
            try {
                if (folder.sentBytes == null) {
                    Map<String, Long> found = new HashMap<>();
                    blocksIn(key(path)).forEach((file, blocks) -> found.put(file, length(blocks)));
                    folder.sentBytes = found;
                }
                for (Path file : files) {
                    sendFile(file, folder.sentBytes);
                }
                failing = false;
            } catch (IOException e) {
                changed.addAll(files);
                failing = true;
                throw e;
            }
        }
    }

    private void sendFile(Path path, Map<String, Long> sentBytes) throws IOException {
        String key = key(path);
        FileChannel opened;
        try {
            opened = FileChannel.open(path);
        } catch (NoSuchFileException _) {
            if (sentBytes.containsKey(key)) {
                for (String block : keys(key)) {
                    blobs.delete(block);
                }
                sentBytes.remove(key);
            }
            return;
        }
        try (FileChannel file = opened) {
            long size = file.size();
            for (long sent; (sent = sentBytes.getOrDefault(key, 0L)) < size; ) {
                Block earlier = new Block(sent / BLOCK_BYTES, sent % BLOCK_BYTES);
                long start = sent - earlier.bytes();
                byte[] bytes = Channels.newInputStream(file.position(start))
                        .readNBytes((int) Math.min(BLOCK_BYTES, size - start));
                if (bytes.length <= earlier.bytes()) {
                    // Half a record has been cut off its end.
                    return;
                }
                blobs.put(
                        new Block(earlier.number(), bytes.length).key(key),
                        new ByteArrayInputStream(bytes),
                        BLOCK_BYTES);
                sentBytes.put(key, start + bytes.length);
                if (earlier.bytes() > 0) {
                    blobs.delete(earlier.key(key));
                }
            }
        }
    }

    /** Of each file the longest form of each block, as far as they join up. */
    private Map<String, List<Block>> blocksIn(String prefix) throws IOException {
        Map<String, List<Block>> files = new HashMap<>();
        keys(prefix).stream()
                .sorted(Comparator.comparing(
                        Block::of, Comparator.comparingLong(Block::number).thenComparingLong(block -> -block.bytes())))
                .forEach(key -> {
                    List<Block> blocks =
                            files.computeIfAbsent(key.substring(0, key.lastIndexOf('/')), _ -> new ArrayList<>());
                    if (Block.of(key).number() * BLOCK_BYTES == length(blocks)) {
                        blocks.add(Block.of(key));
                    }
                });
        return files;
    }

    private List<String> keys(String prefix) throws IOException {
        try (Stream<BlobStore.Entry> entries = blobs.list(prefix + "/")) {
            return entries.map(BlobStore.Entry::key)
                    .filter(key -> key.matches(".*/\\d{1,9}-[1-9]\\d{0,6}"))
                    .toList();
        } catch (UncheckedIOException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    /** Each block is asked for when the one before it has been read. */
    private InputStream join(String file, List<Block> blocks) {
        Iterator<Block> rest = blocks.iterator();
        return new InputStream() {
            private InputStream block = nullInputStream();

            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] into, int offset, int length) throws IOException {
                int count;
                while ((count = block.read(into, offset, length)) < 0 && rest.hasNext()) {
                    block.close();
                    block = blobs.open(rest.next().key(file));
                }
                return count;
            }

            @Override
            public void close() throws IOException {
                block.close();
            }
        };
    }

    private String key(Path path) {
        return root.relativize(path).toString().replace('.', '-');
    }

    private static long length(List<Block> blocks) {
        return blocks.isEmpty()
                ? 0
                : blocks.getLast().number() * BLOCK_BYTES + blocks.getLast().bytes();
    }
}
