package dev.glovebox.machine.protocol;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.LinkSocket;

/** Everything that the server can ask of root. It passes ids, never paths or command lines. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, property = "operation")
@JsonSubTypes({
    @JsonSubTypes.Type(Request.PrepareImage.class),
    @JsonSubTypes.Type(Request.DescribeImage.class),
    @JsonSubTypes.Type(Request.Start.class),
    @JsonSubTypes.Type(Request.OpenSocket.class),
    @JsonSubTypes.Type(Request.OpenLinkSocket.class),
    @JsonSubTypes.Type(Request.Inspect.class),
    @JsonSubTypes.Type(Request.Stop.class),
    @JsonSubTypes.Type(Request.DeleteDisk.class)
})
public sealed interface Request {
    record PrepareImage(ImageName name) implements Request {}

    record DescribeImage(String imageId) implements Request {}

    record Start(GuestSpec spec) implements Request {}

    record OpenSocket(String guestId) implements Request {}

    record OpenLinkSocket(String guestId, LinkSocket kind) implements Request {}

    record Inspect(String guestId) implements Request {}

    record Stop(String guestId) implements Request {}

    record DeleteDisk(String diskId) implements Request {}

    record Numbered(long number, Request request) {}
}
