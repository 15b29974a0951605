package dev.glovebox.machine;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What to start. It is saved with the guest, so its names are part of that record's format.
 *
 * @param diskId of its root disk, which is made now
 * @param fromDisk what that is a copy of; null if it starts empty
 */
@JsonIgnoreProperties("newDisk")
public record GuestSpec(
        String id,
        String diskId,
        @Nullable String fromDisk,
        String imageId,
        int vcpus,
        DataSize memory,
        List<Attachment> attachments) {
    /** A guest or disk whose id starts so is cleared away by the next helper. */
    public static final String TEMPORARY = "tmp_";

    /** How the id of a sandbox's working disk starts. */
    public static final String WORKING = "box_";

    /** How the id of a frozen copy starts. */
    public static final String FROZEN = "frozen_";

    public static final int MAX_ATTACHMENTS = 4;

    /**
     * A further disk, which the agent knows by its position.
     *
     * @param frozen whether the guest gets a copy, which goes when it does
     * @param imageId what lies beneath its files, if it was a root disk
     */
    public record Attachment(
            String diskId, boolean frozen, @Nullable String imageId) {}

    public GuestSpec {
        attachments = requireNonNullElse(attachments, List.of());
        if (attachments.size() > MAX_ATTACHMENTS) {
            throw new IllegalArgumentException("too many disks");
        }
    }

    public Stream<String> writtenDisks() {
        return Stream.concat(
                Stream.of(diskId),
                attachments.stream().filter(attachment -> !attachment.frozen()).map(Attachment::diskId));
    }

    public String frozenId(int position) {
        return FROZEN + position + id.substring(id.indexOf('_') + 1);
    }

    public boolean hasFrozen(String diskId) {
        return IntStream.range(0, attachments.size())
                .anyMatch(position -> frozenId(position).equals(diskId));
    }
}
