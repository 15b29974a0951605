package dev.glovebox.machine;

import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.MessageSocket;
import dev.glovebox.machine.protocol.Json;
import dev.glovebox.machine.protocol.Reply;
import dev.glovebox.machine.protocol.Request;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The unprivileged server's end of the connection to the root helper. Calls may overlap. */
public final class Machine {
    /** Where the server finds the connection that it was started with. */
    public static final int INHERITED_DESCRIPTOR = 3;

    private static final int IDS_PER_MESSAGE = 1000;

    /** What cannot change, with root's word for it. */
    public record Export(Attestation attestation, SparseFile file) implements AutoCloseable {
        @Override
        public void close() {
            file.close();
        }
    }

    /** Writes what was exported into an empty file. */
    public interface Filling {
        void fill(SparseFile draft) throws IOException;
    }

    private record Answer(Reply reply, @Nullable Descriptor descriptor) {}

    private final MessageSocket socket;
    private final Object counting = new Object();
    private final AtomicLong calls = new AtomicLong();
    private final Map<Long, CompletableFuture<Answer>> waiting = new ConcurrentHashMap<>();
    private volatile Consumer<String> onExit = _ -> {};
    private volatile BooleanSupplier makeRoom = () -> false;

    private Machine(MessageSocket socket) {
        this.socket = socket;
    }

    /** @param onHelperLost must end the process: no call returns after it */
    public static Machine inherited(Runnable onHelperLost) {
        return over(new MessageSocket(new Descriptor(INHERITED_DESCRIPTOR)), onHelperLost);
    }

    /** @param onHelperLost if it returns, the calls that were waiting fail */
    public static Machine over(MessageSocket socket, Runnable onHelperLost) {
        Machine machine = new Machine(socket);
        Thread.ofPlatform().name("helper-replies").daemon().start(() -> {
            try {
                machine.readReplies();
            } catch (IOException e) {
                System.err.println("glovebox: lost the root helper: " + e.getMessage());
            } finally {
                onHelperLost.run();
                Answer lost = new Answer(Reply.failure(MachineException.Kind.FAILED, "lost the root helper"), null);
                machine.waiting.values().forEach(call -> call.complete(lost));
            }
        });
        return machine;
    }

    /** One on which every call fails. */
    public static Machine unconnected() {
        return new Machine(new MessageSocket(new Descriptor(-1)));
    }

    /** The listener gets the id of each guest whose runtime ends, and must not block. */
    public synchronized void onExit(Consumer<String> listener) {
        onExit = onExit.andThen(listener);
    }

    /** A request that finds the host full is made again for as long as this says that it has freed something. */
    public void onHostFull(BooleanSupplier freeing) {
        makeRoom = freeing;
    }

    /**
     * Builds the image if this is its first use.
     *
     * @param name null for the base beneath a disk that holds a whole system
     */
    public Image prepareImage(@Nullable ImageName name) throws MachineException {
        return requireNonNull(call(new Request.PrepareImage(name)).reply().image());
    }

    public Image describeImage(String imageId) throws MachineException {
        return requireNonNull(call(new Request.DescribeImage(imageId)).reply().image());
    }

    public HostStatus describeHost() throws MachineException {
        return requireNonNull(call(new Request.DescribeHost()).reply().host());
    }

    /** Returns when the runtime has started, which may be before its agent listens. */
    public void start(GuestSpec spec) throws MachineException {
        call(new Request.Start(spec));
    }

    /** The same, with nothing freed to make room for it. */
    public void startIfRoom(GuestSpec spec) throws MachineException {
        callOnce(new Request.Start(spec));
    }

    /**
     * Takes the CPU from the guest until the next {@link #connect}. Its clock goes on.
     *
     * @param always false to leave a microVM alone, which idles cheaply and has files to write out meanwhile
     */
    public void doze(String guestId, boolean always) throws MachineException {
        call(new Request.Doze(guestId, always));
    }

    /** Guests of one project share a part of a host that is short of memory, process ids or CPU. The helper does not keep it. */
    public void setProject(String guestId, UUID project) throws MachineException {
        call(new Request.SetProject(guestId, project));
    }

    /** Connects to a port at the agent's address, from inside the guest's network namespace. */
    public SocketChannel connect(String guestId, int port, Duration timeout) throws MachineException, IOException {
        Answer answer = call(new Request.OpenSocket(guestId));
        try (Descriptor descriptor = requireNonNull(answer.descriptor())) {
            SocketChannel channel = descriptor.duplicateAsSocketChannel();
            try {
                channel.socket()
                        .connect(
                                new InetSocketAddress(
                                        InetAddress.ofLiteral(answer.reply().text()), port),
                                (int) timeout.toMillis());
                return channel;
            } catch (IOException e) {
                channel.close();
                throw e;
            }
        }
    }

    /** Returns descriptors that are the caller's to close: all of them, or none. */
    public Map<LinkSocket, Integer> openLink(String guestId) throws MachineException {
        try (Descriptor connections = open(guestId, LinkSocket.CONNECTIONS);
                Descriptor datagrams = open(guestId, LinkSocket.DATAGRAMS);
                Descriptor packets = open(guestId, LinkSocket.PACKETS)) {
            return Map.of(
                    LinkSocket.CONNECTIONS,
                    connections.release(),
                    LinkSocket.DATAGRAMS,
                    datagrams.release(),
                    LinkSocket.PACKETS,
                    packets.release());
        }
    }

    private Descriptor open(String guestId, LinkSocket kind) throws MachineException {
        return requireNonNull(call(new Request.OpenLinkSocket(guestId, kind)).descriptor());
    }

    public GuestStatus inspect(String guestId) throws MachineException {
        return requireNonNull(call(new Request.Inspect(guestId)).reply().status());
    }

    public GuestUsage measure(String guestId) throws MachineException {
        return requireNonNull(call(new Request.Measure(guestId)).reply().usage());
    }

    /** The bytes that it takes, those that it shares with its clones included. */
    public long measureDisk(String diskId) throws MachineException {
        return Long.parseLong(call(new Request.MeasureDisk(diskId)).reply().text());
    }

    /** The bytes that these disks and guests take together on this host. A block that several share counts once. */
    public long countStorage(List<String> ids) throws MachineException {
        synchronized (counting) {
            long bytes = 0;
            for (int from = 0; from < ids.size(); from += IDS_PER_MESSAGE) {
                List<String> batch = ids.subList(from, Math.min(ids.size(), from + IDS_PER_MESSAGE));
                bytes = Long.parseLong(
                        call(new Request.CountStorage(batch, from == 0)).reply().text());
            }
            return bytes;
        }
    }

    /** While its project is over its share of the disk, a guest that goes on writing must wait, and is ended in time. */
    public void ration(String guestId, boolean overShare) throws MachineException {
        call(new Request.Ration(guestId, overShare));
    }

    /** Below that much free disk, guests that write much must wait until the floor is lowered. None is ended for it. */
    public void setDiskFloor(long freeBytes) throws MachineException {
        call(new Request.SetDiskFloor(freeBytes));
    }

    /** Writes out the guest's disks. Returns false, having done nothing, if only the guest's own kernel can. */
    public boolean syncDisks(String guestId) throws MachineException {
        return Boolean.parseBoolean(call(new Request.SyncDisks(guestId)).reply().text());
    }

    /** Saves the guest's memory and disks as of one instant. It goes on afterwards, also after a failure. */
    public void capture(String guestId, String captureId) throws MachineException {
        call(new Request.Capture(guestId, captureId));
    }

    /** The clone runs when this returns, and takes itself for its source. */
    public void startClone(String captureId, String guestId, String diskId) throws MachineException {
        call(new Request.StartClone(captureId, guestId, diskId));
    }

    /** Safe to repeat. */
    public void deleteCapture(String captureId) throws MachineException {
        call(new Request.DeleteCapture(captureId));
    }

    /** Saves the guest's memory and ends its runtime, with its network namespace. Safe to repeat. */
    public void pause(String guestId) throws MachineException {
        call(new Request.Pause(guestId));
    }

    /** Returns why the guest was booted from its disks instead, if it was. */
    public Optional<String> wake(String guestId) throws MachineException {
        return Optional.of(call(new Request.Wake(guestId)).reply().text()).filter(text -> !text.isEmpty());
    }

    /** Ends the guest at once and frees all that it held but its disk. Safe to repeat. */
    public GuestEnding stop(String guestId) throws MachineException {
        return requireNonNull(call(new Request.Stop(guestId)).reply().ending());
    }

    /** Stops every guest of the data directory, paused ones too, and deletes all sandboxes' working disks. Safe to repeat. */
    public void clearGuests() throws MachineException {
        call(new Request.ClearGuests());
    }

    /**
     * Makes an empty disk, in the place of any with that id.
     *
     * @param size null for that of a sandbox's, which is root's
     */
    public void createDisk(String diskId, @Nullable DataSize size, int uid, int gid) throws MachineException {
        call(new Request.CreateDisk(diskId, size, uid, gid));
    }

    /** Copies no data. Of a disk that is in use, the copy has what its guest has synced. */
    public void cloneDisk(String fromId, String toId) throws MachineException {
        call(new Request.CloneDisk(fromId, toId));
    }

    /** Returns the bytes that it takes, or nothing if there is no disk of either id. Safe to repeat. */
    public OptionalLong renameDisk(String fromId, String toId) throws MachineException {
        String bytes = call(new Request.RenameDisk(fromId, toId)).reply().text();
        return bytes.isEmpty() ? OptionalLong.empty() : OptionalLong.of(Long.parseLong(bytes));
    }

    /** Safe to repeat. */
    public void deleteDisk(String diskId) throws MachineException {
        call(new Request.DeleteDisk(diskId));
    }

    public DiskStatus inspectDisk(String diskId) throws MachineException {
        return DiskStatus.valueOf(call(new Request.InspectDisk(diskId)).reply().text());
    }

    /** @param afterDeleting whether to hurry the return of deleted disks' blocks first, which is slow */
    public DiskSpace measureSpace(boolean afterDeleting) throws MachineException {
        return requireNonNull(
                call(new Request.MeasureSpace(afterDeleting)).reply().space());
    }

    /** For a disk that no guest writes. Only a node exports. */
    public Export exportDisk(String diskId) throws MachineException {
        return export(new Request.ExportDisk(diskId));
    }

    /** Writes out what the host holds back of a disk that is in use. Returns a stamp that any later write changes. */
    public String flushDisk(String diskId) throws MachineException {
        return call(new Request.FlushDisk(diskId)).reply().text();
    }

    /** Of one instant, with what has been flushed. It can be imported only under the second id. */
    public Export exportDiskInUse(String diskId, String asId) throws MachineException {
        return export(new Request.ExportDiskInUse(diskId, asId));
    }

    public Export exportImage(String imageId) throws MachineException {
        return export(new Request.ExportImage(imageId));
    }

    /** Gives this host a disk, in the place of any with its id, or a base image, if it is just what a node exported. */
    public void importFile(Attestation attestation, Filling filling) throws IOException, MachineException {
        String draftId = "draft_" + calls.incrementAndGet();
        Answer opened = call(new Request.OpenDraft(draftId, attestation));
        try (SparseFile draft = new SparseFile(requireNonNull(opened.descriptor()))) {
            filling.fill(draft);
            call(new Request.AcceptDraft(draftId));
        } finally {
            call(new Request.DiscardDraft(draftId));
        }
    }

    private Export export(Request request) throws MachineException {
        Answer answer = call(request);
        return new Export(
                requireNonNull(answer.reply().attestation()), new SparseFile(requireNonNull(answer.descriptor())));
    }

    private Answer call(Request request) throws MachineException {
        while (true) {
            try {
                return callOnce(request);
            } catch (MachineException e) {
                if (e.kind() != MachineException.Kind.HOST_FULL || !makeRoom.getAsBoolean()) {
                    throw e;
                }
            }
        }
    }

    private Answer callOnce(Request request) throws MachineException {
        long number = calls.incrementAndGet();
        CompletableFuture<Answer> future = new CompletableFuture<>();
        waiting.put(number, future);
        try {
            socket.send(Json.write(new Request.Numbered(number, request)), null);
        } catch (IOException e) {
            waiting.remove(number);
            throw new MachineException(MachineException.Kind.FAILED, "cannot reach the root helper: " + e.getMessage());
        }
        Answer answer = future.join();
        MachineException.Kind failure = answer.reply().failure();
        if (failure != null) {
            throw new MachineException(failure, answer.reply().text());
        }
        return answer;
    }

    private void readReplies() throws IOException {
        for (MessageSocket.Message message; (message = socket.receive(true)) != null; ) {
            Reply.Numbered numbered = Json.read(message.bytes(), Reply.Numbered.class);
            if (numbered.number() == Reply.Numbered.GUEST_EXITED) {
                onExit.accept(numbered.reply().text());
            } else {
                requireNonNull(waiting.remove(numbered.number()))
                        .complete(new Answer(numbered.reply(), message.descriptor()));
            }
        }
    }
}
