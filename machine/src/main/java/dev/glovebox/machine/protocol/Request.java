package dev.glovebox.machine.protocol;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.glovebox.machine.Attestation;
import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.LinkSocket;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Everything that the server can ask of root. It passes ids, never paths or command lines. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, property = "operation")
@JsonSubTypes({
    @JsonSubTypes.Type(Request.PrepareImage.class),
    @JsonSubTypes.Type(Request.DescribeImage.class),
    @JsonSubTypes.Type(Request.DescribeHost.class),
    @JsonSubTypes.Type(Request.Start.class),
    @JsonSubTypes.Type(Request.OpenSocket.class),
    @JsonSubTypes.Type(Request.OpenLinkSocket.class),
    @JsonSubTypes.Type(Request.Inspect.class),
    @JsonSubTypes.Type(Request.Measure.class),
    @JsonSubTypes.Type(Request.MeasureDisk.class),
    @JsonSubTypes.Type(Request.SyncDisks.class),
    @JsonSubTypes.Type(Request.CountStorage.class),
    @JsonSubTypes.Type(Request.Ration.class),
    @JsonSubTypes.Type(Request.SetDiskFloor.class),
    @JsonSubTypes.Type(Request.SetProject.class),
    @JsonSubTypes.Type(Request.Capture.class),
    @JsonSubTypes.Type(Request.StartClone.class),
    @JsonSubTypes.Type(Request.DeleteCapture.class),
    @JsonSubTypes.Type(Request.Doze.class),
    @JsonSubTypes.Type(Request.Pause.class),
    @JsonSubTypes.Type(Request.Wake.class),
    @JsonSubTypes.Type(Request.Stop.class),
    @JsonSubTypes.Type(Request.ClearGuests.class),
    @JsonSubTypes.Type(Request.CreateDisk.class),
    @JsonSubTypes.Type(Request.CloneDisk.class),
    @JsonSubTypes.Type(Request.RenameDisk.class),
    @JsonSubTypes.Type(Request.DeleteDisk.class),
    @JsonSubTypes.Type(Request.InspectDisk.class),
    @JsonSubTypes.Type(Request.MeasureSpace.class),
    @JsonSubTypes.Type(Request.ExportDisk.class),
    @JsonSubTypes.Type(Request.FlushDisk.class),
    @JsonSubTypes.Type(Request.ExportDiskInUse.class),
    @JsonSubTypes.Type(Request.ExportImage.class),
    @JsonSubTypes.Type(Request.OpenDraft.class),
    @JsonSubTypes.Type(Request.AcceptDraft.class),
    @JsonSubTypes.Type(Request.DiscardDraft.class)
})
public sealed interface Request {
    /** @param name null for the base of custom images */
    record PrepareImage(@Nullable ImageName name) implements Request {}

    record DescribeImage(String imageId) implements Request {}

    record DescribeHost() implements Request {}

    record Start(GuestSpec spec) implements Request {}

    record OpenSocket(String guestId) implements Request {}

    record OpenLinkSocket(String guestId, LinkSocket kind) implements Request {}

    record Inspect(String guestId) implements Request {}

    record Measure(String guestId) implements Request {}

    record MeasureDisk(String diskId) implements Request {}

    record SyncDisks(String guestId) implements Request {}

    /** @param first false to add to the count that the last such request began */
    record CountStorage(List<String> ids, boolean first) implements Request {}

    record Ration(String guestId, boolean overShare) implements Request {}

    record SetDiskFloor(long freeBytes) implements Request {}

    record SetProject(String guestId, UUID project) implements Request {}

    record Capture(String guestId, String captureId) implements Request {}

    record StartClone(String captureId, String guestId, String diskId) implements Request {}

    record DeleteCapture(String captureId) implements Request {}

    record Doze(String guestId, boolean always) implements Request {}

    record Pause(String guestId) implements Request {}

    record Wake(String guestId) implements Request {}

    record Stop(String guestId) implements Request {}

    record ClearGuests() implements Request {}

    record CreateDisk(String diskId, @Nullable DataSize size, int uid, int gid) implements Request {}

    record CloneDisk(String fromId, String toId) implements Request {}

    record RenameDisk(String fromId, String toId) implements Request {}

    record DeleteDisk(String diskId) implements Request {}

    record InspectDisk(String diskId) implements Request {}

    record MeasureSpace(boolean afterDeleting) implements Request {}

    record ExportDisk(String diskId) implements Request {}

    record FlushDisk(String diskId) implements Request {}

    record ExportDiskInUse(String diskId, String asId) implements Request {}

    record ExportImage(String imageId) implements Request {}

    record OpenDraft(String draftId, Attestation attestation) implements Request {}

    record AcceptDraft(String draftId) implements Request {}

    record DiscardDraft(String draftId) implements Request {}

    record Numbered(long number, Request request) {}
}
