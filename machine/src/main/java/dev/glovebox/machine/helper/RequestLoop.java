package dev.glovebox.machine.helper;

import dev.glovebox.machine.Attestation;
import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.LinkSocket;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.drivers.Driver;
import dev.glovebox.machine.drivers.LinkNamespace;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.ErrnoException;
import dev.glovebox.machine.linux.MessageSocket;
import dev.glovebox.machine.protocol.Json;
import dev.glovebox.machine.protocol.Reply;
import dev.glovebox.machine.protocol.Request;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Answers the server, which may be in an attacker's hands: every request is checked here or below. */
final class RequestLoop {
    private static final int MAX_CONCURRENT_REQUESTS = 1024;
    private static final int MAX_MESSAGE_CHARACTERS = 4000;

    private final MessageSocket socket;
    private final Guests guests;
    private final Images images;
    private final Driver driver;
    private final Shipments shipments;
    private final Semaphore slots = new Semaphore(MAX_CONCURRENT_REQUESTS);
    /** Platform threads, because requests block in native calls and enter namespaces. */
    private final ExecutorService threads = Executors.newCachedThreadPool(
            Thread.ofPlatform().name("request-", 0).daemon().factory());

    private volatile StorageCount storageCount;

    RequestLoop(MessageSocket socket, Guests guests, Images images, Driver driver, Notary notary) {
        this.socket = socket;
        this.guests = guests;
        this.images = images;
        this.driver = driver;
        this.storageCount = guests.newStorageCount();
        this.shipments = new Shipments(notary, guests, images.archives());
        guests.onExit(id -> send(Reply.Numbered.GUEST_EXITED, Reply.of(id), null));
    }

    /** Returns when the server has gone, and the guests that it was starting or stopping have had time to settle. */
    void run() throws IOException, InterruptedException {
        try {
            for (MessageSocket.Message message; (message = socket.receive(false)) != null; ) {
                Request.Numbered numbered = Json.read(message.bytes(), Request.Numbered.class);
                slots.acquire();
                threads.execute(() -> {
                    try {
                        answer(numbered.number(), numbered.request());
                    } finally {
                        slots.release();
                    }
                });
            }
        } catch (ErrnoException _) {
            // A server that dies with answers unread resets the connection.
        } finally {
            shipments.close();
            threads.shutdown();
            threads.awaitTermination(5, TimeUnit.SECONDS);
        }
    }

    /** So that no guest which the last server asked for appears behind the back of the next. */
    void awaitLastRequests() throws IOException, InterruptedException {
        if (!threads.awaitTermination(10, TimeUnit.MINUTES)) {
            throw new IOException("the last server's requests did not end");
        }
    }

    private void answer(long number, Request request) {
        try {
            Descriptor passed = null;
            Reply reply = switch (request) {
                case Request.PrepareImage(ImageName name) -> {
                    Image image = name == null ? images.prepareScratch() : images.prepare(name);
                    driver.prepare(image.id());
                    yield Reply.of(image);
                }
                case Request.DescribeImage(String imageId) -> Reply.of(images.describe(imageId));
                case Request.DescribeHost() -> Reply.of(guests.host());
                case Request.Start(GuestSpec spec) -> {
                    guests.start(spec);
                    yield Reply.DONE;
                }
                case Request.OpenSocket(String guestId) -> {
                    Guest guest = guests.get(guestId);
                    passed = guest.openSocket(null);
                    yield Reply.of(LinkNamespace.agentAddress(guest.isolation()));
                }
                case Request.OpenLinkSocket(String guestId, LinkSocket kind) -> {
                    passed = guests.get(guestId).openSocket(kind);
                    yield Reply.DONE;
                }
                case Request.Inspect(String guestId) -> Reply.of(guests.inspect(guestId));
                case Request.Measure(String guestId) -> Reply.of(guests.usage(guestId));
                case Request.MeasureDisk(String diskId) ->
                    Reply.of(Long.toString(guests.disks().bytes(diskId)));
                case Request.SyncDisks(String guestId) ->
                    Reply.of(Boolean.toString(guests.get(guestId).syncDisks()));
                case Request.CountStorage(List<String> ids, boolean first) -> {
                    if (first) {
                        storageCount = guests.newStorageCount();
                    }
                    yield Reply.of(Long.toString(storageCount.add(ids)));
                }
                case Request.Ration(String guestId, boolean overShare) -> {
                    guests.diskWatchdog().setOverShare(guests.get(guestId), overShare);
                    yield Reply.DONE;
                }
                case Request.SetDiskFloor(long freeBytes) -> {
                    guests.diskWatchdog().setFloor(freeBytes);
                    yield Reply.DONE;
                }
                case Request.SetProject(String guestId, UUID project) -> {
                    guests.find(guestId).ifPresent(guest -> guest.setProject(project));
                    yield Reply.DONE;
                }
                case Request.Capture(String guestId, String captureId) -> {
                    guests.captures().capture(guestId, captureId);
                    yield Reply.DONE;
                }
                case Request.StartClone(String captureId, String guestId, String diskId) -> {
                    guests.captures().startClone(captureId, guestId, diskId);
                    yield Reply.DONE;
                }
                case Request.DeleteCapture(String captureId) -> {
                    guests.captures().delete(captureId);
                    yield Reply.DONE;
                }
                case Request.Doze(String guestId, boolean always) -> {
                    guests.get(guestId).doze(always);
                    yield Reply.DONE;
                }
                case Request.Pause(String guestId) -> {
                    guests.captures().pause(guestId);
                    yield Reply.DONE;
                }
                case Request.Wake(String guestId) ->
                    Reply.of(guests.captures().wake(guestId).orElse(""));
                case Request.Stop(String guestId) -> Reply.of(guests.stop(guestId));
                case Request.ClearGuests() -> {
                    guests.clear();
                    yield Reply.DONE;
                }
                case Request.CreateDisk(String diskId, DataSize size, int uid, int gid) -> {
                    guests.disks().create(diskId, size, uid, gid);
                    yield Reply.DONE;
                }
                case Request.CloneDisk(String fromId, String toId) -> {
                    guests.disks().copy(fromId, toId);
                    yield Reply.DONE;
                }
                case Request.RenameDisk(String fromId, String toId) ->
                    Reply.of(guests.disks()
                            .rename(fromId, toId)
                            .map(String::valueOf)
                            .orElse(""));
                case Request.DeleteDisk(String diskId) -> {
                    guests.disks().delete(diskId);
                    yield Reply.DONE;
                }
                case Request.InspectDisk(String diskId) ->
                    Reply.of(guests.disks().status(diskId).name());
                case Request.MeasureSpace(boolean afterDeleting) -> Reply.of(guests.diskSpace(afterDeleting));
                case Request.ExportDisk(String diskId) -> {
                    Shipments.Export export = shipments.exportDisk(diskId);
                    passed = export.file();
                    yield Reply.of(export.attestation());
                }
                case Request.FlushDisk(String diskId) -> Reply.of(guests.disks().flush(diskId));
                case Request.ExportDiskInUse(String diskId, String asId) -> {
                    Shipments.Export export = shipments.exportDiskInUse(diskId, asId);
                    passed = export.file();
                    yield Reply.of(export.attestation());
                }
                case Request.ExportImage(String imageId) -> {
                    Shipments.Export export = shipments.exportImage(imageId);
                    passed = export.file();
                    yield Reply.of(export.attestation());
                }
                case Request.OpenDraft(String draftId, Attestation attestation) -> {
                    passed = shipments.open(draftId, attestation);
                    yield Reply.DONE;
                }
                case Request.AcceptDraft(String draftId) -> {
                    shipments.accept(draftId);
                    yield Reply.DONE;
                }
                case Request.DiscardDraft(String draftId) -> {
                    shipments.discard(draftId);
                    yield Reply.DONE;
                }
            };
            send(number, reply, passed);
        } catch (MachineException | IOException | RuntimeException e) {
            String message = e instanceof RuntimeException || e instanceof FileSystemException
                    ? e.toString()
                    : String.valueOf(e.getMessage());
            MachineException.Kind kind =
                    e instanceof MachineException refusal ? refusal.kind() : MachineException.Kind.FAILED;
            send(
                    number,
                    Reply.failure(kind, message.substring(0, Math.min(message.length(), MAX_MESSAGE_CHARACTERS))),
                    null);
        }
    }

    private void send(long number, Reply reply, @Nullable Descriptor passed) {
        try (passed) {
            socket.send(Json.write(new Reply.Numbered(number, reply)), passed);
        } catch (IOException _) {
            // The server has gone, which ends the loop.
        }
    }
}
