package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.machine.Attestation;
import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.DiskStatus;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.SparseFile;
import dev.glovebox.machine.helper.DataDirectory;
import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.sandboxes.disks.DiskStore;
import dev.glovebox.store.Base;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.Database;
import dev.glovebox.store.DiskBlobStore;
import dev.glovebox.store.Ids;
import dev.glovebox.store.PostgresAddress;
import dev.glovebox.store.PostgresServer;
import dev.glovebox.store.Project;
import dev.glovebox.store.Snapshot;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two root helpers on one PostgreSQL and one blob store. The second is always short of room, so its sweeps evict. */
class SavedDisksTest {
    private static final Project PROJECT = new Project("acme", "web");
    private static final int CHUNK = 1 << 20;
    private static final Duration GRACE = Duration.ofDays(1);
    private static final Duration TURN = Duration.ofMinutes(10);

    @TempDir
    static Path folder;

    private static Set<String> traces;
    private static PostgresServer postgres;
    private static Database database;
    private static BareNode first;
    private static BareNode second;
    private static volatile Instant now = Instant.parse("2030-01-01T00:00:00Z");

    private final List<String> ids = new ArrayList<>();
    private Bucket bucket;
    private DiskStore here;
    private DiskStore there;

    /** Refuses to store the keys that it is told to. */
    private static final class Bucket implements BlobStore {
        private final BlobStore blobs;
        volatile Predicate<String> refused = _ -> false;

        Bucket(Path directory) throws IOException {
            blobs = new DiskBlobStore(directory);
        }

        @Override
        public boolean put(String key, InputStream content, long maxBytes) throws IOException {
            if (refused.test(key)) {
                throw new IOException("refused");
            }
            return blobs.put(key, content, maxBytes);
        }

        @Override
        public InputStream open(String key) throws IOException {
            return blobs.open(key);
        }

        @Override
        public boolean exists(String key) throws IOException {
            return blobs.exists(key);
        }

        @Override
        public void delete(String key) throws IOException {
            blobs.delete(key);
        }

        @Override
        public Stream<Entry> list(String prefix) throws IOException {
            return blobs.list(prefix);
        }

        @Override
        public long freeBytes() {
            return blobs.freeBytes();
        }

        @Override
        public void close() {
            blobs.close();
        }

        List<String> keys(String prefix) throws IOException {
            try (Stream<Entry> entries = list(prefix)) {
                return entries.map(Entry::key)
                        .filter(key -> key.contains("/"))
                        .sorted()
                        .toList();
            }
        }

        byte[] read(String key) throws IOException {
            try (InputStream content = open(key)) {
                return content.readAllBytes();
            }
        }

        void write(String key, byte[] content) throws IOException {
            put(key, new ByteArrayInputStream(content), content.length);
        }
    }

    @BeforeAll
    static void start() throws IOException {
        traces = Traces.onHost();
        first = new BareNode("first", folder.resolve("first"), BareNode.SHARED_CACHE, 0);
        second = new BareNode(
                "second",
                folder.resolve("second"),
                BareNode.cacheWith(folder.resolve("cache"), "runsc", "universal"),
                folder.toFile().getUsableSpace() * 2 / 3);
        postgres = new PostgresServer();
        database = open(postgres.newDatabase());
    }

    @AfterAll
    static void stop() throws IOException {
        try (var _ = postgres;
                var _ = first;
                var _ = second) {
            database.close();
        }
        new Shell().run("rm", "-rf", folder.resolve("cache")).succeeded();
        Traces.assertNothingAddedSince(traces);
    }

    @BeforeEach
    void open(@TempDir Path blobs) throws IOException {
        bucket = new Bucket(blobs);
        here = first.disks(database, bucket, () -> now);
        there = second.disks(database, bucket, () -> now);
    }

    @AfterEach
    void forgottenDisksLeaveNoObjectAndNoCopy() throws IOException, MachineException {
        ids.forEach(here::forget);
        now = now.plus(Duration.ofHours(2));
        here.sweep();
        there.sweep();
        assertThat(bucket.keys("")).isEmpty();
        for (String id : ids.stream().filter(id -> id.startsWith("snap_")).toList()) {
            assertThat(List.of(first.machine().inspectDisk(id), second.machine().inspectDisk(id)))
                    .containsOnly(DiskStatus.MISSING);
        }
    }

    @Test
    void aSandboxResumesOnAnotherNodeFromAFewUnreadableObjects() throws IOException, MachineException {
        Image image = first.machine().prepareImage(ImageName.UNIVERSAL);
        String id = newId();
        String sum = first.run(
                image,
                null,
                "head -c 3M /dev/urandom > /root/a; seq -f 'private %g' 9999 > /root/b; sha256sum /root/?",
                id);
        assertThat(here.isSaved(id)).isFalse();
        here.save(PROJECT, id);
        assertThat(here.holders(id)).containsOnly("first");

        StringBuilder stored = new StringBuilder();
        for (String key : bucket.keys("")) {
            stored.append(new String(bucket.read(key), ISO_8859_1));
        }
        assertThat(stored.length()).as("of a disk of 32 GiB").isBetween(3 * CHUNK, 4 * CHUNK);
        assertThat(stored.indexOf("private") + stored.indexOf(id)).isEqualTo(-2);

        try (var _ = there.fetch(id)) {
            assertThat(second.run(image, id, "sha256sum /root/?", "tmp_after")).isEqualTo(sum);
        }
        assertThat(here.holders(id)).containsOnly("first", "second");
        here.forgetNode("first");
        assertThat(here.holders(id)).containsOnly("second");
    }

    @Test
    void aBaseImageArrivesWithItsOwnersModesAndTimes() throws IOException, MachineException {
        Image image = first.machine().prepareImage(null);
        ids.add(image.id());
        there.fetchImage(image.id());
        assertThatThrownBy(() -> second.machine().describeImage(image.id()))
                .hasMessageContaining("in neither the data directory nor the cache");
        here.saveImage(image.id());
        there.fetchImage(image.id());
        assertThat(second.machine().describeImage(image.id())).isEqualTo(image);
        assertThat(second.describeBuild(image.id())).isEqualTo(first.describeBuild(image.id()));
    }

    @Test
    void onlyChangedChunksAreSentAndProjectsShareNone() throws IOException, MachineException {
        String id = savedDisk(4);
        List<String> all = bucket.keys("");
        assertThat(bucket.keys("chunks/")).hasSize(4);
        bucket.refused = _ -> true;
        here.save(PROJECT, id);

        bucket.refused = all::contains;
        String changed = copy(id);
        scribble(first, changed, 2L * CHUNK + 5, 1);
        here.save(PROJECT, changed);
        assertThat(bucket.keys("chunks/")).hasSize(5);
        assertArrives(changed);

        here.save(new Project("acme", "other"), copy(id));
        assertThat(bucket.keys("chunks/").stream().map(key -> key.split("-", -1)[0]))
                .hasSize(9)
                .doesNotHaveDuplicates();
    }

    @Test
    void aManifestTakesAsManyPagesAsItNeeds() throws IOException, MachineException {
        String id = disk(0);
        try (RandomAccessFile file = new RandomAccessFile(first.file(id).toFile(), "rw")) {
            file.setLength(1100L * CHUNK);
            for (long index = 0; index < 1100; index++) {
                file.seek(index * CHUNK);
                file.write(1 + (int) (index % 3));
            }
        }
        here.save(PROJECT, id);
        assertThat(bucket.keys("manifests/")).hasSize(2);
        assertThat(bucket.keys("chunks/")).hasSize(3);
        there.fetch(id).close();
        try (RandomAccessFile file = new RandomAccessFile(second.file(id).toFile(), "r")) {
            for (long index : List.of(0, 1023, 1024, 1099)) {
                file.seek(index * CHUNK);
                assertThat(file.read()).isEqualTo(1 + index % 3);
            }
        }
    }

    @Test
    void aDamagedMisplacedOrMissingObjectIsRefused() throws IOException, MachineException {
        String id = savedDisk(2);
        List<String> keys = bucket.keys("");
        for (String key : List.of(keys.getFirst(), keys.getLast())) {
            byte[] genuine = bucket.read(key);
            byte[] damaged = genuine.clone();
            damaged[damaged.length / 2] ^= 1;
            for (byte[] content : List.of(damaged, bucket.read(keys.get(1)), new byte[0])) {
                bucket.write(key, content);
                assertThatThrownBy(() -> there.fetch(id)).hasMessageContaining(key + " is damaged");
            }
            bucket.delete(key);
            assertThatThrownBy(() -> there.fetch(id)).hasMessageContaining("has lost the object");
            assertThat(second.machine().inspectDisk(id)).isEqualTo(DiskStatus.MISSING);
            bucket.write(key, genuine);
        }
        assertArrives(id);
    }

    @Test
    void rootTakesBackOnlyWhatARootExportedAndOnlyUnderItsId() throws IOException, MachineException {
        String id = savedDisk(1);
        Machine machine = second.machine();
        try (Machine.Export export = first.machine().exportDisk(id)) {
            Attestation word = export.attestation();
            byte[] chunk = export.file().read(0);
            byte[] altered = chunk.clone();
            altered[SparseFile.BLOCK_BYTES] ^= 1;
            assertThatThrownBy(() -> export.file().write(0, altered)).isInstanceOf(IOException.class);
            for (Machine.Filling filling : List.<Machine.Filling>of(
                    _ -> {}, draft -> draft.write(0, altered), draft -> draft.write(1, chunk))) {
                assertThatThrownBy(() -> machine.importFile(word, filling))
                        .hasMessageContaining("not those that were saved");
            }
            for (Attestation forged : List.of(
                    forge(word, "snap_other", word.kind(), word.digest()),
                    forge(word, id, Attestation.Kind.BASE_IMAGE, word.digest()),
                    forge(word, id, word.kind(), "0".repeat(128)))) {
                assertThatThrownBy(() -> machine.importFile(forged, draft -> draft.write(0, chunk)))
                        .hasMessageContaining("not written by a node of this fleet");
            }
            assertThat(machine.inspectDisk(id)).isEqualTo(DiskStatus.MISSING);
            machine.importFile(word, draft -> draft.write(0, chunk));
        }
        assertSame(id);
        machine.deleteDisk(id);
    }

    @Test
    void aSweepDeletesWhatIsForgottenFailedOrStrayAndKeepsTheRest() throws IOException, MachineException {
        String kept = savedDisk(3);
        List<String> needed = bucket.keys("");
        String forgotten = copy(kept);
        scribble(first, forgotten, 0, 1);
        here.save(PROJECT, forgotten);
        here.forget(forgotten);
        here.sweep();
        assertThat(bucket.keys("")).isEqualTo(needed);

        String failed = copy(kept);
        scribble(first, failed, 0, 1);
        bucket.refused = key -> key.startsWith("manifests/");
        assertThatThrownBy(() -> here.save(PROJECT, failed)).hasMessage("refused");
        bucket.refused = _ -> false;
        here.sweep();
        assertThat(bucket.keys("")).hasSize(needed.size() + 1);
        now = now.plus(Duration.ofHours(1));
        here.sweep();
        assertThat(bucket.keys("")).isEqualTo(needed);
        assertThat(here.isSaved(failed)).isFalse();
        assertThat(first.machine().inspectDisk(failed)).isEqualTo(DiskStatus.IDLE);

        // As if a PUT had landed after its rows had gone, beside an object that is needed.
        for (String key : List.of(needed.getFirst(), needed.getLast())) {
            bucket.write(key.replaceFirst("[0-9a-f]{30}(-0)?$", "0".repeat(30) + "$1"), new byte[1]);
            sweepInTurnOf(key, here);
            here.sweep();
            assertThat(bucket.keys("")).isEqualTo(needed);
        }
        assertArrives(kept);
    }

    @Test
    void aRestoredDatabaseFindsItsOwnObjectsAndDeletesNoNewerOneUntilThatIsAccepted()
            throws IOException, MachineException {
        String url = postgres.newDatabase();
        String older = disk(1);
        try (Database original = open(url)) {
            DiskStore disks = first.disks(original, bucket, GRACE, () -> now);
            disks.save(PROJECT, older);
            disks.sweep();
        }
        List<String> olderKeys = bucket.keys("");
        String backup = postgres.copyOf(url);
        String newer = disk(1);
        try (Database original = open(url)) {
            DiskStore disks = first.disks(original, bucket, GRACE, () -> now);
            disks.save(PROJECT, newer);
            disks.forget(older);
            disks.sweep();
            now = now.plus(GRACE).minusSeconds(1);
            disks.sweep();
            assertThat(first.machine().inspectDisk(older)).isEqualTo(DiskStatus.MISSING);
        }
        List<String> all = bucket.keys("");
        List<String> newerKeys =
                all.stream().filter(key -> !olderKeys.contains(key)).toList();
        assertThat(newerKeys).hasSize(2);

        try (Database restored = open(backup)) {
            DiskStore disks = first.disks(restored, bucket, GRACE, () -> now);
            disks.fetch(older).close();
            assertThat(first.machine().inspectDisk(older)).isEqualTo(DiskStatus.IDLE);
            newerKeys.forEach(key -> sweepInTurnOf(key, disks));
            now = now.plus(GRACE);
            disks.sweep();
            assertThat(bucket.keys("")).isEqualTo(all);
            assertThat(first.machine().inspectDisk(newer)).isEqualTo(DiskStatus.IDLE);
            assertThat(restored.bucket().times().orElseThrow().isBucketAhead()).isTrue();

            assertThat(restored.bucket().acceptRestore()).isTrue();
            sweepInTurnOf(newerKeys.getFirst(), disks);
            disks.sweep();
            assertThat(bucket.keys("")).isEqualTo(all);
            sweepInTurnOf(newerKeys.getLast(), disks);
            now = now.plus(GRACE);
            disks.sweep();
            assertThat(bucket.keys("")).isEqualTo(olderKeys);
        }
        // The other tests' database is behind this bucket, and knows nothing in it.
        for (String key : olderKeys) {
            bucket.delete(key);
        }
        bucket.delete("database-time");
        here = first.disks(database, bucket, () -> now);
    }

    @Test
    void aChunkThatTheBucketHasLostIsSentAgainByTheNextSaveThatHasIt() throws IOException, MachineException {
        String id = savedDisk(2);
        bucket.delete(bucket.keys("chunks/").getFirst());
        String later = copy(id);
        here.save(PROJECT, later);
        assertArrives(later);
        assertArrives(id);
    }

    @Test
    void aDiskInUseIsSavedAgainAndAgainOnlyByItsWriter() throws IOException, MachineException {
        String id = savedDisk(2);
        here.beginWriting(id);
        for (int round = 0; round < 2; round++) {
            String stamp = first.machine().flushDisk(id);
            here.saveInUse(PROJECT, id, id, false);
            assertThat(first.machine().flushDisk(id)).isEqualTo(stamp);
            assertArrives(id);
            scribble(first, id, 0, 1);
            assertThat(first.machine().flushDisk(id)).isNotEqualTo(stamp);
        }
        assertThatThrownBy(() -> there.saveInUse(PROJECT, id, id, false)).hasMessageContaining("taken over");
        here.save(PROJECT, id);
        assertThatThrownBy(() -> here.saveInUse(PROJECT, id, id, false)).hasMessageContaining("taken over");
        assertArrives(id);
    }

    @Test
    void aDiskThatANodeMadeButNeverSentGoesOnceItIsForgotten() throws IOException, MachineException {
        String id = disk(1);
        here.expect(id);
        here.sweep();
        assertThat(first.machine().inspectDisk(id)).isEqualTo(DiskStatus.IDLE);
        there.forget(id);
        first.disks(database, bucket, () -> now).sweep();
        assertThat(first.machine().inspectDisk(id)).isEqualTo(DiskStatus.MISSING);
    }

    @Test
    void aBaseImageLeavesTheBucketAMonthAfterItsLastUse() throws IOException, MachineException {
        Image image = first.machine().prepareImage(null);
        here.saveImage(image.id());
        Base base = new Base("image", image.id(), "/", null);
        database.snapshots()
                .insert(new Snapshot(
                        "snap_1", PROJECT, "box_1", "sbx_1", null, base, true, false, 0, null, now, now, now));
        now = now.plus(Duration.ofDays(31));
        here.sweep();
        assertThat(there.renewImage(image.id())).isTrue();
        database.snapshots().markDeleted("snap_1", now);
        now = now.plus(Duration.ofDays(29));
        here.sweep();
        assertThat(here.isSaved(image.id())).isTrue();
        now = now.plus(Duration.ofDays(2));
        here.sweep();
        assertThat(here.renewImage(image.id())).isFalse();
    }

    @Test
    void onlyTheLastToBeginWritingCanSaveAndOtherCopiesGiveWayToItsVersion() throws IOException, MachineException {
        String id = savedDisk(2);
        here.beginWriting(id);
        scribble(first, id, 0, 1);
        try (var _ = there.fetch(id)) {
            there.beginWriting(id);
            scribble(second, id, CHUNK, 1);
            assertThatThrownBy(() -> here.save(PROJECT, id)).hasMessageContaining("taken over by another node");
            there.save(PROJECT, id);
        }
        assertThat(here.holders(id)).containsOnly("second");
        here.fetch(id).close();
        assertSame(id);

        here.beginWriting(id);
        scribble(first, id, 0, 1);
        here = first.disks(database, bucket, () -> now);
        here.fetch(id).close();
        assertSame(id);

        assertThat(bucket.keys("chunks/")).hasSize(3);
        now = now.plus(TURN);
        here.sweep();
        assertThat(bucket.keys("chunks/")).hasSize(2);
    }

    @Test
    void onlyCopiesThatAreSavedAndNotHeldAreEvicted() throws IOException, MachineException {
        String idle = savedDisk(1);
        String held = savedDisk(1);
        String written = savedDisk(1);
        there.fetch(idle).close();
        there.fetch(written).close();
        there.beginWriting(written);
        try (var _ = there.fetch(held)) {
            assertThat(here.giveWay()).as("with room to spare").isFalse();
            here.sweep();
            there.sweep();
            there.sweep();
            assertThat(here.holders(idle)).containsOnly("first");
            assertThat(Stream.of(idle, held, written).filter(id -> Files.exists(second.file(id))))
                    .containsExactly(held, written);
        }
        there.save(PROJECT, idle);
        assertArrives(idle);
    }

    @Test
    void aKeyFileIsWithinAServersReachInItsDirectoryOrOpenToAllInASharedOne(@TempDir Path shared) throws IOException {
        DataDirectory data = new DataDirectory(folder.resolve("data"));
        assertThat(Unprivileged.couldRead(Files.createFile(data.server().resolve("key")), data, List.of()))
                .isTrue();
        Path key = Files.createFile(shared.resolve("key"));
        new Shell().run("chmod", "755", shared, key).succeeded();
        assertThat(Unprivileged.couldRead(key, data, List.of())).isFalse();
        assertThat(Unprivileged.couldRead(key, data, List.of(shared))).isTrue();
        new Shell().run("chmod", "600", key).succeeded();
        assertThat(Unprivileged.couldRead(key, data, List.of(shared))).isFalse();
    }

    private static Database open(String url) throws IOException {
        return Database.open(PostgresAddress.parse(url, Map.of()));
    }

    /** At the next time at which the part of the bucket with that key is listed. */
    private static void sweepInTurnOf(String key, DiskStore disks) {
        int shard = Integer.parseInt(key.split("/", -1)[1], 16);
        do {
            now = now.plus(TURN);
        } while (now.getEpochSecond() / TURN.toSeconds() % 256 != shard);
        disks.sweep();
    }

    private String newId() {
        ids.add("snap_" + Ids.randomHex(8));
        return ids.getLast();
    }

    /** On the first node: that many chunks of noise, and then a hole. */
    private String disk(int chunks) throws IOException, MachineException {
        String id = newId();
        first.machine().createDisk(id, DataSize.megabytes(8), 0, 0);
        try (RandomAccessFile file = new RandomAccessFile(first.file(id).toFile(), "rw")) {
            file.setLength(0);
            file.setLength(8 * CHUNK);
        }
        scribble(first, id, 0, chunks * CHUNK);
        return id;
    }

    private String savedDisk(int chunks) throws IOException, MachineException {
        String id = disk(chunks);
        here.save(PROJECT, id);
        return id;
    }

    private String copy(String from) throws MachineException {
        String id = newId();
        first.machine().cloneDisk(from, id);
        return id;
    }

    private void assertArrives(String id) throws IOException, MachineException {
        there.fetch(id).close();
        assertSame(id);
    }

    private static void assertSame(String id) {
        new Shell().run("cmp", first.file(id), second.file(id)).succeeded();
    }

    /** Changes every one of those bytes. */
    private static void scribble(BareNode node, String id, long position, int count) throws IOException {
        Random random = new Random();
        byte[] bytes = new byte[count];
        try (RandomAccessFile file = new RandomAccessFile(node.file(id).toFile(), "rw")) {
            file.seek(position);
            file.readFully(bytes);
            for (int i = 0; i < count; i++) {
                bytes[i] = (byte) (bytes[i] + random.nextInt(1, 256));
            }
            file.seek(position);
            file.write(bytes);
        }
    }

    private static Attestation forge(Attestation word, String id, Attestation.Kind kind, String digest) {
        return new Attestation(id, kind, word.format(), word.bytes(), word.dataBytes(), digest, word.mac());
    }
}
