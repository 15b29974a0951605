package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.Base;
import dev.glovebox.store.Ids;
import dev.glovebox.store.KeptDisk;
import dev.glovebox.store.Profile;
import dev.glovebox.store.Project;
import dev.glovebox.store.Snapshot;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipException;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/**
 * Moves snapshots between servers and drivers as gzipped tar archives. One holds the whole root, image and all, since
 * no other server has this one's build of the image; its first entry says how commands run in it.
 */
public final class SnapshotArchives {
    private static final String FIRST_ENTRY = "glovebox-snapshot-v1.json";
    private static final int BLOCK_BYTES = 512;
    private static final int MAX_DESCRIPTION_BYTES = 512 * 1024;
    private static final int BUFFER_BYTES = 64 * 1024;
    private static final List<String> TAR = List.of(
            "tar",
            "--directory",
            Workshop.DISK,
            "--numeric-owner",
            "--xattrs",
            "--xattrs-include=*",
            "--xattrs-exclude=trusted.overlay.*",
            "--warning=none",
            "--anchored",
            "--exclude=./dev/*",
            "--exclude=./.glovebox",
            "--exclude=*/.glovebox-upload-*",
            "--blocking-factor=128");

    record Description(String image, Profile profile) {}

    private final Node node;
    private final Snapshots snapshots;
    private final Workshop workshop;
    private final ImagePreparation images;
    private final LooseDisks disks;

    SnapshotArchives(Node node, Snapshots snapshots, Workshop workshop, ImagePreparation images, LooseDisks disks) {
        this.node = node;
        this.snapshots = snapshots;
        this.workshop = workshop;
        this.images = images;
        this.disks = disks;
    }

    /** After a failure the archive lacks its checksum, and so cannot pass for whole. */
    public void export(Project project, String id, OutputStream out) throws IOException {
        Snapshot snapshot = snapshots.use(project, id);
        Base base = snapshot.base();
        try (var _ = node.disks().fetch(id)) {
            Image image = images.describe(base.imageId());
            Profile profile = base.profile() != null
                    ? base.profile()
                    : new Profile(
                            image.user(),
                            image.uid(),
                            image.gid(),
                            image.home(),
                            image.directory(),
                            Map.of("PATH", image.path()));
            byte[] description = new JsonMapper().writeValueAsBytes(new Description(base.reference(), profile));
            TarArchiveEntry entry = new TarArchiveEntry(FIRST_ENTRY);
            entry.setSize(description.length);
            byte[] header = new byte[BLOCK_BYTES];
            entry.writeEntryHeader(header);
            GZIPOutputStream packed = new FastGzip(out);
            packed.write(header);
            packed.write(Arrays.copyOf(description, padded(description.length)));
            require(
                    workshop.run(
                            tar(project, "--create", "--format=pax", "--sparse", "."),
                            new GuestSpec.Attachment(id, true, base.imageId()),
                            null,
                            packed),
                    "export");
            packed.close();
        } catch (MachineException e) {
            throw ApiException.of("export the snapshot", e);
        }
    }

    /** The snapshot never expires. */
    public Snapshot importFrom(Project project, InputStream archive) throws IOException {
        try (InputStream in = new GZIPInputStream(archive, BUFFER_BYTES)) {
            Description description = description(in);
            Base base = new Base(
                    description.image(),
                    images.prepareScratch().id(),
                    description.profile().directory(),
                    description.profile());
            String disk = workshop.newDisk(project);
            try {
                require(
                        workshop.run(
                                tar(project, "--extract", "--same-permissions", "--read-full-records"),
                                new GuestSpec.Attachment(disk, false, null),
                                in,
                                OutputStream.nullOutputStream()),
                        "import");
                // The checksum is at the very end.
                if (in.readNBytes(BUFFER_BYTES * 2).length == BUFFER_BYTES * 2) {
                    throw new ZipException("there is more after its end");
                }
                Instant now = node.clock().instant();
                String id = Ids.next("snap", now);
                disks.adopt(
                        new KeptDisk(id, project, base),
                        () -> node.machine().renameDisk(disk, id).orElseThrow(),
                        bytes -> node.database()
                                .snapshots()
                                .insert(new Snapshot(
                                        id,
                                        project,
                                        "",
                                        "",
                                        null,
                                        base,
                                        true,
                                        false,
                                        bytes,
                                        Duration.ZERO,
                                        now,
                                        now,
                                        now)));
                return snapshots.get(project, id);
            } finally {
                disks.delete(disk);
            }
        } catch (ZipException | EOFException | JsonProcessingException e) {
            throw new ApiException(
                    ErrorCode.BAD_REQUEST,
                    "this is not a whole archive from 'glovebox snapshots export': "
                            + (e instanceof ZipException
                                    ? e.getMessage()
                                    : e instanceof EOFException ? "it ends too early" : "its description is malformed"),
                    e);
        } catch (MachineException e) {
            throw ApiException.of("import the snapshot", e);
        }
    }

    private static Description description(InputStream in) throws IOException {
        String header = new String(in.readNBytes(BLOCK_BYTES), ISO_8859_1);
        String size = header.length() < BLOCK_BYTES ? "" : header.substring(124, 135);
        if (!header.startsWith(FIRST_ENTRY + "\0")
                || !size.matches("0{4}[0-7]{7}")
                || Integer.parseInt(size, 8) > MAX_DESCRIPTION_BYTES) {
            throw new ZipException("it does not begin with " + FIRST_ENTRY + ", so it may be from a newer Glovebox");
        }
        int length = Integer.parseInt(size, 8);
        Description description =
                CustomImages.JSON.readValue(Arrays.copyOf(in.readNBytes(padded(length)), length), Description.class);
        Checks.profile(description.profile());
        Checks.path("", description.image());
        return description;
    }

    private static Workshop.Job tar(Project project, String... arguments) {
        return new Workshop.Job(
                project, Stream.concat(TAR.stream(), Stream.of(arguments)).toList(), Map.of(), false);
    }

    private static void require(Workshop.Outcome outcome, String action) {
        if (outcome.exitCode() != 0) {
            throw new ApiException(ErrorCode.FILE_ERROR, "cannot " + action + " the snapshot: " + outcome.problem());
        }
    }

    private static int padded(int length) {
        return Math.ceilDiv(length, BLOCK_BYTES) * BLOCK_BYTES;
    }

    private static final class FastGzip extends GZIPOutputStream {
        FastGzip(OutputStream out) throws IOException {
            super(out, BUFFER_BYTES);
            def.setLevel(Deflater.BEST_SPEED);
        }
    }
}
