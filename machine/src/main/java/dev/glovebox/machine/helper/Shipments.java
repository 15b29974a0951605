package dev.glovebox.machine.helper;

import dev.glovebox.machine.Attestation;
import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.images.BuildArchives;
import dev.glovebox.machine.linux.Descriptor;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * Hands disks and base images to one server, and takes them back. The host's kernel mounts the former and root runs the
 * latter, so nothing is published, or parsed, before it is known to be what a helper exported.
 *
 * <p>What the server gets is a file with no name, which goes with its last descriptor however either process ends.
 */
final class Shipments implements AutoCloseable {
    private static final int MAX_DRAFTS = 64;

    /** @param file the caller's to close */
    record Export(Attestation attestation, Descriptor file) {}

    private record Draft(Attestation attestation, Descriptor file) {}

    private final Notary notary;
    private final Guests guests;
    private final Disks disks;
    private final BuildArchives builds;

    // Guarded by this.
    private final Map<String, Draft> drafts = new HashMap<>();
    private boolean closed;

    Shipments(Notary notary, Guests guests, BuildArchives builds) {
        this.notary = notary;
        this.guests = guests;
        this.disks = guests.disks();
        this.builds = builds;
    }

    /** It takes no room, so a sandbox can be saved on a host that is full. */
    Export exportDisk(String diskId) throws IOException, MachineException {
        notary.requireKey();
        try (Descriptor copy = disks.unnamed()) {
            return export(diskId, kindOf(disks.cloneIdle(diskId, copy)), copy);
        }
    }

    Export exportDiskInUse(String diskId, String asId) throws IOException, MachineException {
        notary.requireKey();
        try (Descriptor copy = disks.unnamed()) {
            DiskPool.Writer writer = disks.cloneInUse(diskId, copy);
            // A damaged disk must not replace the last good save.
            for (Guest guest : guests.all()) {
                if (guest.spec().writtenDisks().anyMatch(diskId::equals)
                        && guest.cause() == GuestEnding.Cause.DISK_ERROR) {
                    throw new IOException("a write to its disk has failed");
                }
            }
            return export(Disks.checked(asId), kindOf(writer), copy);
        }
    }

    Export exportImage(String imageId) throws IOException, MachineException {
        notary.requireKey();
        disks.requireBriefRoom(builds.bytes(imageId));
        try (Descriptor archive = disks.unnamed()) {
            builds.pack(imageId, archive);
            return export(imageId, Attestation.Kind.BASE_IMAGE, archive);
        }
    }

    /** Returns an empty file of the right size, which is the caller's to close. */
    synchronized Descriptor open(String draftId, Attestation claim) throws IOException, MachineException {
        notary.requireGenuine(claim);
        if (!claim.format().equals(format(claim.kind()))) {
            throw new IOException("its files were saved by a newer Glovebox");
        }
        if (claim.kind() != Attestation.Kind.BASE_IMAGE) {
            disks.requireWriter(
                    claim.kind() == Attestation.Kind.HOST_DISK ? DiskPool.Writer.HOST : DiskPool.Writer.GUEST);
        }
        if (closed || drafts.size() == MAX_DRAFTS || drafts.containsKey(Disks.checked(draftId))) {
            throw new IOException("there is no place for that draft");
        }
        disks.requireRoom(room(claim)
                + drafts.values().stream()
                        .mapToLong(draft -> room(draft.attestation()))
                        .sum());
        try (Descriptor file = disks.unnamed()) {
            file.resize(claim.bytes());
            drafts.put(draftId, new Draft(claim, Descriptor.open(file.path(), Descriptor.READ)));
            return new Descriptor(file.release());
        }
    }

    void accept(String draftId) throws IOException {
        try (Descriptor sealed = disks.unnamed()) {
            Attestation attestation = seal(draftId, sealed);
            notary.requireContent(attestation, sealed);
            if (attestation.kind() == Attestation.Kind.BASE_IMAGE) {
                builds.unpack(attestation.id(), sealed);
            } else {
                disks.replace(attestation.id(), sealed);
            }
        }
    }

    synchronized void discard(String draftId) {
        Draft draft = drafts.remove(draftId);
        if (draft != null) {
            draft.file().close();
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        drafts.values().forEach(draft -> draft.file().close());
        drafts.clear();
    }

    /** The server can go on writing to the draft, but not to a clone. */
    private Attestation seal(String draftId, Descriptor into) throws IOException {
        Draft draft;
        synchronized (this) {
            draft = drafts.remove(draftId);
        }
        if (draft == null) {
            throw new IOException("there is no such draft");
        }
        try (Descriptor file = draft.file()) {
            into.cloneFrom(file);
        }
        return draft.attestation();
    }

    private Export export(String id, Attestation.Kind kind, Descriptor file) throws IOException {
        return new Export(notary.attest(id, kind, format(kind), file), Descriptor.open(file.path(), Descriptor.READ));
    }

    private static Attestation.Kind kindOf(DiskPool.Writer writer) {
        return writer == DiskPool.Writer.HOST ? Attestation.Kind.HOST_DISK : Attestation.Kind.GUEST_DISK;
    }

    private static String format(Attestation.Kind kind) {
        return kind == Attestation.Kind.BASE_IMAGE ? BuildArchives.FORMAT : DiskPool.FORMAT + ".ext4";
    }

    /** An archive is there twice while it is unpacked. */
    private static long room(Attestation attestation) {
        return attestation.dataBytes() * (attestation.kind() == Attestation.Kind.BASE_IMAGE ? 2 : 1);
    }
}
