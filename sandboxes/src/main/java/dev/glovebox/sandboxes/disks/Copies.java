package dev.glovebox.sandboxes.disks;

import dev.glovebox.machine.MachineException;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** What this node knows of its copies of disks: a {@link Note} in a file for each, and who is using it now. */
final class Copies {
    /** As it was at one moment. */
    record Listed(String id, Note note, Instant used) {}

    /** One disk, which is not evicted while anybody has this open. Only one who has its lock changes it. */
    final class Copy implements DiskStore.Hold {
        private final String id;
        private final Entry entry;
        private boolean holding;
        private boolean closed;

        private Copy(String id, Entry entry) {
            this.id = id;
            this.entry = entry;
            entry.users++;
        }

        DiskStore.Hold lock() {
            entry.lock.lock();
            return entry.lock::unlock;
        }

        @Nullable
        Note note() {
            return entry.note;
        }

        void note(Note note) throws IOException {
            if (!note.equals(entry.note)) {
                note.write(directory.resolve(id));
                entry.note = note;
            }
        }

        void dropNote() throws IOException {
            Files.deleteIfExists(directory.resolve(id));
            entry.note = null;
        }

        void touch() throws IOException {
            entry.used = clock.instant();
            Files.setLastModifiedTime(directory.resolve(id), FileTime.from(entry.used));
        }

        /** From now until it is closed, it counts for {@link #isHeld}. */
        DiskStore.Hold hold() {
            synchronized (Copies.this) {
                Copy held = new Copy(id, entry);
                held.holding = true;
                entry.holds++;
                return held;
            }
        }

        boolean isHeld() {
            synchronized (Copies.this) {
                return entry.holds > 0;
            }
        }

        @Override
        public void close() {
            synchronized (Copies.this) {
                if (!closed) {
                    closed = true;
                    entry.holds -= holding ? 1 : 0;
                    if (--entry.users == 0 && entry.note == null) {
                        entries.remove(id);
                    }
                }
            }
        }
    }

    private static final class Entry {
        final ReentrantLock lock = new ReentrantLock();
        volatile @Nullable Note note;
        volatile Instant used = Instant.EPOCH;
        int users;
        int holds;
    }

    interface Change {
        boolean apply(Copy copy) throws IOException, MachineException;
    }

    private final Path directory;
    private final InstantSource clock;
    /** Guarded by this, as are their counts. */
    private final Map<String, Entry> entries = new HashMap<>();

    Copies(Path directory, InstantSource clock) throws IOException {
        this.directory = Files.createDirectories(directory);
        this.clock = clock;
        try (DirectoryStream<Path> files = Files.newDirectoryStream(directory)) {
            for (Path file : files) {
                if (file.toString().endsWith(".draft")) {
                    Files.delete(file);
                } else {
                    Entry entry = new Entry();
                    entry.note = Note.read(file);
                    entry.used = Files.getLastModifiedTime(file).toInstant();
                    entries.put(file.getFileName().toString(), entry);
                }
            }
        }
    }

    synchronized Copy open(String id) {
        return new Copy(id, entries.computeIfAbsent(id, _ -> new Entry()));
    }

    /** Those that nobody has open, the least recently used first. */
    synchronized List<Listed> idle() {
        return entries.entrySet().stream()
                .filter(entry -> entry.getValue().users == 0)
                .flatMap(entry -> Optional.ofNullable(entry.getValue().note).stream()
                        .map(note -> new Listed(entry.getKey(), note, entry.getValue().used)))
                .sorted(Comparator.comparing(Listed::used))
                .toList();
    }

    /** Returns false if somebody has it open, or has changed it since. It never waits for them. */
    boolean changeIfIdle(Listed listed, Change change) throws IOException, MachineException {
        Copy copy;
        DiskStore.Hold lock;
        synchronized (this) {
            Entry entry = entries.get(listed.id());
            if (entry == null || entry.users > 0 || !listed.note().equals(entry.note)) {
                return false;
            }
            copy = open(listed.id());
            lock = copy.lock();
        }
        try (copy;
                lock) {
            return change.apply(copy);
        }
    }
}
