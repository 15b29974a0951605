package dev.glovebox.sandboxes.agent;

import dev.glovebox.machine.Image;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.Secret;
import java.io.IOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** The host's side of the protocol in guest/wire.h, for one guest. Everything that it reads may be hostile. */
public final class Agent {
    public static final int PORT = 26661;
    public static final int KEY_BYTES = 32;

    /** How long a server in the guest may be silent. */
    public static final Duration PORT_PATIENCE = Duration.ofMinutes(15);

    private static final byte[] MAGIC = {'G', 'B', 'X', 1};
    private static final int SEED_BYTES = 32;
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(20);
    /** Short, because a booting kernel drops the first packet and TCP would wait a second to send another. */
    private static final Duration BOOT_CONNECT_TIMEOUT = Duration.ofMillis(200);

    /** What a call passes while its guest may be paused. */
    public interface Gate {
        /** Returns what ends the call, which may be run twice.
         *
         * @param wake false to wait until something else wakes the guest */
        Runnable enter(boolean wake) throws IOException;
    }

    /** What has happened to a guest since its programs were held. */
    public enum Past {
        STAYED,
        RESTORED,
        CLONED;

        private int code() {
            return switch (this) {
                case STAYED -> 0;
                case RESTORED -> 1;
                case CLONED -> 2;
            };
        }
    }

    public record User(String name, int uid, int gid) {
        public static final User ROOT = new User("root", 0, 0);

        public static User of(Image image) {
            return new User(image.user(), image.uid(), image.gid());
        }
    }

    /** Text of the host's in a file of the guest's, in the place of any that it had. The mode is for a new file; with 0 none is made. */
    public record Block(String path, int mode, String text) {}

    /** @param error 0 if all was written, otherwise why not */
    public record StdinProgress(long written, int error) {}

    private final Machine machine;
    private final String guestId;
    private final byte[] key;
    private final Gate gate;
    private final Set<Link> links = ConcurrentHashMap.newKeySet();
    private final Set<FileLink> fileLinks = ConcurrentHashMap.newKeySet();
    // Apart, so that a command never waits behind transfers.
    private final CallQueue programQueue = new CallQueue();
    private final CallQueue fileQueue = new CallQueue();
    private final Sleep sleep = new Sleep();
    private final AtomicLong syncsBegun = new AtomicLong();
    private volatile boolean closed;

    // Guarded by syncsBegun.
    private long lastGoodSync;

    /** For a guest that is never paused. */
    public Agent(Machine machine, String guestId, Secret key) {
        this(machine, guestId, key, _ -> () -> {});
    }

    public Agent(Machine machine, String guestId, Secret key, Gate gate) {
        this.gate = gate;
        this.machine = machine;
        this.guestId = guestId;
        this.key = HexFormat.of().parseHex(key.reveal());
    }

    /** Waits for a new guest's agent to answer, and gives it its key, limits, clock and random seed. */
    public void configure(User user, int maxProcesses, InstantSource clock, Duration patience) throws IOException {
        try (Link link = openWhenReady(key, clock, patience)) {
            link.send(Frame.of(Frame.CONFIGURE, maxProcesses, user, clock.millis(), seed())
                    .encode());
            link.expectOk();
        }
    }

    /** Stops the guest's programs until {@link #carryOn}, which is due after a failure too. */
    public void hold(boolean writeFiles) throws IOException {
        ask(Frame.of(Frame.HOLD, writeFiles));
    }

    /** Sets the guest's clock, randomness and key right, and lets its programs go on. Does nothing unless they are held.
     *
     * @param heldKey the key that it had then */
    public void carryOn(Past past, Secret heldKey, InstantSource clock, Duration patience) throws IOException {
        try (Link link = openWhenReady(HexFormat.of().parseHex(heldKey.reveal()), clock, patience)) {
            link.send(Frame.of(Frame.CARRY_ON, past.code(), clock.millis(), seed(), key)
                    .encode());
            link.expectOk();
        }
    }

    /** The CPU time that the guest says its programs have used. It wraps around. */
    public int programsCpuMillis() throws IOException {
        try (Link link = send(open(key, CONNECT_TIMEOUT), Frame.of(Frame.ACTIVITY))) {
            return link.receive().expect(Frame.OK, 4).getInt();
        }
    }

    /** Lets the guest doze if nobody is calling it and it has no program. One that lies about that stops only itself. */
    public boolean dozeIfAlone() throws IOException, MachineException {
        OptionalLong before = sleep.quietAfter();
        if (before.isEmpty()) {
            return false;
        }
        boolean alone;
        try (Link link = send(open(key, CONNECT_TIMEOUT), Frame.of(Frame.ALONE))) {
            alone = link.receive().expect(Frame.OK, 1).get() != 0;
        }
        return alone && sleep.beginIfQuietAfter(before.getAsLong() + 1, () -> machine.doze(guestId, false));
    }

    public Sleep sleep() {
        return sleep;
    }

    /** A connection on which to start a program. Nothing has been asked yet, so a failure here means that nothing happened. */
    public Link open() throws IOException {
        return openInTurn(programQueue);
    }

    /** Afterwards the link carries the command's frames from the first. */
    public void start(
            Link link,
            String commandId,
            User user,
            String directory,
            boolean withStdin,
            List<String> line,
            List<String> environment)
            throws IOException {
        link.send(Frame.of(Frame.START, commandId, user, directory, withStdin, line, environment)
                .encode());
        link.expectOk();
        link.setPatience(Duration.ZERO);
        link.leaveGate();
    }

    /** A link that carries the command's frames from the offset on. */
    public Link attach(String commandId, long offset) throws IOException {
        Link link = stream(send(openThroughGate(false), Frame.of(Frame.ATTACH, commandId, offset)), Duration.ZERO);
        link.leaveGate();
        return link;
    }

    /**
     * A link that takes input and new sizes, and carries output and an exit code.
     *
     * @param onTerminal false for pipes
     */
    public Link terminal(
            String id,
            User user,
            String directory,
            boolean onTerminal,
            List<String> line,
            List<String> environment,
            int columns,
            int rows)
            throws IOException {
        return stream(
                send(
                        open(),
                        Frame.of(Frame.TERMINAL, id, user, directory, onTerminal, line, environment, columns, rows)),
                Duration.ZERO);
    }

    private static Link stream(Link link, Duration patience) throws IOException {
        try {
            link.expectOk();
            link.setPatience(patience);
            return link;
        } catch (IOException e) {
            link.close();
            throw e;
        }
    }

    /** @param endsCommand whether to kill what is left of the command once its first process has ended */
    public void signal(String commandId, int signal, boolean endsCommand) throws IOException {
        try (Link link = request(Frame.of(Frame.SIGNAL, commandId, signal, endsCommand))) {
            link.expectOk();
        }
    }

    /** @param offset where the data belongs in the stream, so that a repeat writes nothing twice; -1 for its end */
    public StdinProgress writeStdin(String commandId, long offset, byte[] data, boolean close) throws IOException {
        try (Link link = request(Frame.of(Frame.STDIN, commandId, offset, close, data))) {
            ByteBuffer reply = link.receive().expect(Frame.OK, 12);
            return new StdinProgress(Math.clamp(reply.getLong(), 0, 1L << 52), reply.getInt());
        }
    }

    /** It connects with its first operation. */
    public FileLink files(User user) {
        FileLink files = new FileLink(this, user);
        fileLinks.add(files);
        return files;
    }

    /** For a capture, once the gate is shut. Each transfer goes on when the gate lets it. */
    public void suspendTransfers() {
        fileLinks.forEach(FileLink::suspend);
    }

    Link openFiles(User user) throws IOException {
        Link link = send(openInTurn(fileQueue), Frame.of(Frame.FILES, user));
        // This does nothing. Its answer ends the turn, which must not last while a slow caller sends a file.
        return stream(send(link, Frame.of(Frame.MKDIR, "/", "", 0, false)), PATIENCE);
    }

    void forget(FileLink files) {
        fileLinks.remove(files);
    }

    /**
     * For a caller that has passed the gate. Whichever kernel has the disks mounted writes them out.
     *
     * <p>Those who come during one sync share the next, so a slow disk holds only one of the helper's threads.
     */
    void syncDisks() throws IOException {
        long begunBefore = syncsBegun.get();
        synchronized (syncsBegun) {
            if (lastGoodSync <= begunBefore) {
                long number = syncsBegun.incrementAndGet();
                syncDisksNow();
                lastGoodSync = number;
            }
        }
    }

    private void syncDisksNow() throws IOException {
        try {
            if (!machine.syncDisks(guestId)) {
                ask(Frame.of(Frame.SYNC));
            }
        } catch (MachineException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    public void setBlocks(List<Block> blocks) throws IOException {
        ask(Frame.of(Frame.BLOCKS, blocks));
    }

    /** @param position among the disks that the guest was started with */
    public void mount(int position, String path, boolean readOnly, boolean overImage) throws IOException {
        ask(Frame.of(Frame.MOUNT, position, path, readOnly, overImage));
    }

    public void sync() throws IOException {
        try (Link link = request(Frame.of(Frame.SYNC))) {
            link.expectOk();
        }
    }

    /** The same, but it neither wakes a paused guest nor keeps an idle one from being paused. */
    public void syncUnnoticed() throws IOException {
        ask(Frame.of(Frame.SYNC));
    }

    /** A link that carries the bytes of a TCP connection to the port. */
    public Link connectToPort(int port) throws IOException {
        return stream(request(Frame.of(Frame.PORT, port)), PORT_PATIENCE);
    }

    /** Kills every program in the guest and, if its files are to be kept, writes them out. */
    public void shutDown(boolean keepFiles) throws IOException {
        ask(Frame.of(Frame.SHUTDOWN, keepFiles));
    }

    /** Fails every operation, present and future. */
    public void close() {
        closed = true;
        cutLinks();
    }

    /** Fails the present ones. */
    public void cutLinks() {
        links.forEach(Link::abort);
    }

    public boolean isClosed() {
        return closed;
    }

    /** Past the gate, for the steps of a change of state. */
    private void ask(Frame frame) throws IOException {
        try (Link link = send(open(key, CONNECT_TIMEOUT), frame)) {
            link.expectOk();
        }
    }

    private Link request(Frame frame) throws IOException {
        return send(openThroughGate(true), frame);
    }

    private Link openInTurn(CallQueue queue) throws IOException {
        CallQueue.Turn turn = queue.await();
        try {
            Link link = openThroughGate(true);
            link.hasTurn(turn);
            return link;
        } catch (IOException e) {
            turn.failed(e);
            throw e;
        } catch (RuntimeException e) {
            turn.end();
            throw e;
        }
    }

    private Link openThroughGate(boolean wake) throws IOException {
        requireOpen();
        Runnable leave = gate.enter(wake);
        try {
            Link link = open(key, CONNECT_TIMEOUT);
            link.passedGate(leave);
            return link;
        } catch (IOException | RuntimeException e) {
            leave.run();
            throw e;
        }
    }

    private Link openWhenReady(byte[] knownKey, InstantSource clock, Duration patience) throws IOException {
        Instant deadline = clock.instant().plus(patience);
        while (true) {
            try {
                return open(knownKey, BOOT_CONNECT_TIMEOUT);
            } catch (SocketException | SocketTimeoutException e) {
                if (clock.instant().isAfter(deadline)) {
                    throw new IOException("it did not boot within " + patience.toSeconds() + " s", e);
                }
                LockSupport.parkNanos(Duration.ofMillis(2).toNanos());
            }
        }
    }

    private static byte[] seed() {
        byte[] seed = new byte[SEED_BYTES];
        RANDOM.nextBytes(seed);
        return seed;
    }

    private static Link send(Link link, Frame frame) throws IOException {
        try {
            link.send(frame.encode());
            return link;
        } catch (IOException e) {
            link.close();
            throw e;
        }
    }

    private Link open(byte[] knownKey, Duration timeout) throws IOException {
        requireOpen();
        Link link = connect(timeout);
        try {
            // Again, because close may have run before this link was listed.
            requireOpen();
            link.setPatience(PATIENCE);
            link.send(ByteBuffer.wrap(MAGIC), ByteBuffer.wrap(knownKey));
            return link;
        } catch (IOException e) {
            link.abort();
            throw e;
        }
    }

    private Link connect(Duration timeout) throws IOException {
        Link link = null;
        sleep.opening();
        try {
            link = new Link(machine.connect(guestId, PORT, timeout), ended -> {
                if (links.remove(ended)) {
                    sleep.closed();
                }
            });
            links.add(link);
            return link;
        } catch (MachineException e) {
            throw new IOException(e.getMessage(), e);
        } finally {
            if (link == null) {
                sleep.closed();
            }
        }
    }

    private void requireOpen() throws IOException {
        if (closed) {
            throw new IOException("the sandbox has ended");
        }
    }
}
