package dev.glovebox.sandboxes;

import dev.glovebox.machine.GuestStatus;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Session;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a session has in memory while its guest may be running. All of it can be rebuilt from the database. */
final class LiveSession {
    static final Duration LAST_OUTPUT_PATIENCE = Duration.ofSeconds(2);

    /** What each command costs against the session's output, so that silent ones are bounded too. */
    private static final int COMMAND_RECORD_BYTES = 4096;
    /** Enough to look around and delete files when the host's disk is low. */
    private static final int MAX_BYTES_FROM_RESERVE = 1 << 20;

    private static final Duration ROOM_PAUSE = Duration.ofMillis(100);
    private static final Duration EXCHANGE_DEADLINE = Duration.ofMinutes(1);

    private final Node node;
    private final Session session;
    private final Image image;
    private final Agent agent;
    private final Presence presence;
    private final AuditTrail trail;
    private final Consumer<Notice> onDefiance;
    private final Map<String, RunningCommand> commands = new ConcurrentHashMap<>();
    private final Set<String> terminals = ConcurrentHashMap.newKeySet();
    private final AtomicReference<@Nullable Supplier<Runnable>> firstTurn = new AtomicReference<>();
    private final Load load = new Load();
    private final AtomicLong outputBytes = new AtomicLong();
    private final AtomicLong bytesFromReserve = new AtomicLong();
    private final AtomicInteger waitingForRoom = new AtomicInteger();
    private volatile boolean overShare;

    private final CompletableFuture<Optional<Notice>> ending = new CompletableFuture<>();

    // Guarded by this.
    private boolean stopping;
    private Spare.@Nullable Preloaded preloaded;
    private @Nullable Notice stopNotice;
    private Runnable cancelTimeout = () -> {};
    private Endings.@Nullable Halt halt;

    /** @param onDefiance stops the session, when the guest does not do as it is told */
    LiveSession(Node node, Session session, Image image, Consumer<Notice> onDefiance, Runnable wake) {
        this.presence = new Presence(node.clock(), wake);
        this.node = node;
        this.session = session;
        this.image = image;
        this.agent = new Agent(node.machine(), session.id(), session.agentKey(), presence);
        this.trail = node.trails().of(session.sandboxId());
        this.onDefiance = onDefiance;
    }

    /** As it was when it began. */
    Session session() {
        return session;
    }

    Image image() {
        return image;
    }

    Agent agent() {
        return agent;
    }

    Presence presence() {
        return presence;
    }

    Load load() {
        return load;
    }

    AuditTrail trail() {
        return trail;
    }

    Agent.User user() {
        return Agent.User.of(image);
    }

    synchronized void setTimeout(Instant deadline, Runnable action) {
        cancelTimeout.run();
        cancelTimeout = node.timers().at(deadline, action);
    }

    synchronized void admit(RunningCommand command, long recordBytes) {
        if (stopping) {
            throw stoppingError();
        }
        if (commands.size() >= Limits.CONCURRENT_COMMANDS) {
            throw new ApiException(
                    ErrorCode.LIMIT_REACHED,
                    "a session may run at most " + Limits.CONCURRENT_COMMANDS + " commands at once");
        }
        Notice shortage = takeRoomForOutput(COMMAND_RECORD_BYTES);
        if (shortage != null) {
            throw new ApiException(ErrorCode.HOST_FULL, shortage.message());
        }
        Notice refusal = chargeOutput(COMMAND_RECORD_BYTES + recordBytes);
        if (refusal != null) {
            throw new ApiException(ErrorCode.LIMIT_REACHED, refusal.message());
        }
        commands.put(command.id(), command);
    }

    synchronized void admitTerminal(String id) {
        if (stopping) {
            throw stoppingError();
        }
        if (terminals.size() >= Limits.TERMINALS) {
            throw new ApiException(
                    ErrorCode.LIMIT_REACHED, "a session may have at most " + Limits.TERMINALS + " terminals at once");
        }
        terminals.add(id);
    }

    void releaseTerminal(String id) {
        terminals.remove(id);
    }

    /** One that an earlier server admitted. */
    void adopt(RunningCommand command) {
        commands.put(command.id(), command);
    }

    void release(RunningCommand command) {
        commands.remove(command.id());
    }

    Optional<RunningCommand> command(String id) {
        return Optional.ofNullable(commands.get(id));
    }

    boolean hasCommands() {
        return !commands.isEmpty();
    }

    void setFirstTurn(Supplier<Runnable> waiting) {
        firstTurn.set(waiting);
    }

    /** Only a spare's first command waits. Returns what to run when the command has ended. */
    Runnable awaitTurn() {
        Supplier<Runnable> waiting = firstTurn.getAndSet(null);
        return waiting == null ? () -> {} : waiting.get();
    }

    synchronized void setPreloaded(Spare.@Nullable Preloaded command) {
        preloaded = command;
    }

    /** The id under which the guest runs just this already, if it does. It is given out once. */
    synchronized Optional<String> takePreloaded(Invocation invocation) {
        Optional<String> id = Optional.ofNullable(preloaded)
                .filter(command -> command.invocation().equals(invocation))
                .map(Spare.Preloaded::commandId);
        preloaded = null;
        return id;
    }

    void setOverShare(boolean over) {
        overShare = over;
    }

    /** Returns why the host's disk cannot take that much more output now, or null if it can. */
    @Nullable
    Notice takeRoomForOutput(long bytes) {
        Limits limits = node.limits();
        // The other half of the reserve is held in the pool.
        boolean hostIsShort = node.output().freeBytes() < limits.diskReserve().bytes() / 2;
        if (!hostIsShort && !overShare) {
            bytesFromReserve.set(0);
        } else if (bytesFromReserve.addAndGet(bytes) > MAX_BYTES_FROM_RESERVE) {
            return hostIsShort ? limits.hostDiskReached() : limits.diskShareReached();
        }
        return null;
    }

    /** Pauses a command's output for a moment, because the disk has no room for it. */
    void waitForRoom() {
        waitingForRoom.incrementAndGet();
        LockSupport.parkNanos(ROOM_PAUSE.toNanos());
        waitingForRoom.decrementAndGet();
    }

    boolean outputWaits() {
        return waitingForRoom.get() > 0;
    }

    /** Returns why the session may keep no more output, or null if it may. */
    @Nullable
    Notice chargeOutput(long bytes) {
        Limits limits = node.limits();
        return outputBytes.addAndGet(bytes) > limits.sessionOutput().bytes() ? limits.sessionOutputReached() : null;
    }

    void hold(boolean writeFiles) throws IOException {
        Runnable cancel = cutLinksLater();
        try {
            agent.suspendTransfers();
        } finally {
            cancel.run();
        }
        cancel = cutLinksLater();
        try {
            agent.hold(writeFiles);
        } finally {
            cancel.run();
        }
    }

    void carryOn(Agent.Past past, Secret heldKey) throws IOException {
        Runnable cancel = cutLinksLater();
        try {
            agent.carryOn(past, heldKey, node.clock(), EXCHANGE_DEADLINE);
        } finally {
            cancel.run();
        }
    }

    /** An agent could put off a read's own timeout for ever, a byte at a time. */
    private Runnable cutLinksLater() {
        return node.timers().at(node.clock().instant().plus(EXCHANGE_DEADLINE), agent::cutLinks);
    }

    boolean isOverLimit() {
        try {
            return node.machine().inspect(session.id()) == GuestStatus.OVER_LIMIT;
        } catch (MachineException e) {
            return false;
        }
    }

    void defied(Notice notice) {
        onDefiance.accept(notice);
    }

    /** @param notice for the commands that the stop is about to kill */
    synchronized void beginStop(@Nullable Notice notice) {
        stopping = true;
        presence.end();
        stopNotice = notice;
        cancelTimeout.run();
    }

    synchronized @Nullable Notice stopNotice() {
        return stopNotice;
    }

    synchronized void setHalt(Endings.Halt how) {
        halt = how;
    }

    synchronized Optional<Endings.Halt> halt() {
        return Optional.ofNullable(halt);
    }

    /** For those that were lost with the guest's memory. */
    void finishCommands(Notice notice) {
        commands.values().forEach(command -> command.finish(RunningCommand.KILLED, notice));
    }

    void awaitCommands(Duration patience) {
        CompletableFuture.allOf(
                        commands.values().stream().map(RunningCommand::done).toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, patience.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    /** Returns the notice for the session, which says so if files may have been lost. */
    @Nullable
    Notice shutDownGuest(@Nullable Notice notice, boolean keepFiles) {
        if (presence.isPaused()) {
            return notice;
        }
        // For the whole exchange: an agent could put off a read's own timeout for ever, a byte at a time.
        Runnable cancel = node.timers().at(node.clock().instant().plus(EXCHANGE_DEADLINE), agent::close);
        try {
            agent.shutDown(keepFiles);
            awaitCommands(LAST_OUTPUT_PATIENCE);
            return notice;
        } catch (IOException e) {
            String warning = "the guest did not confirm its shutdown, so writes that it had not synced may be lost";
            if (!keepFiles) {
                return notice;
            }
            return notice == null
                    ? new Notice(null, warning)
                    : new Notice(notice.limit(), notice.message() + "; " + warning);
        } finally {
            cancel.run();
        }
    }

    /** The guest is gone. Commands that had not finished do so now, with this notice. */
    void end(@Nullable Notice notice) {
        agent.close();
        ending.complete(Optional.ofNullable(notice));
        awaitCommands(Duration.ofSeconds(30));
    }

    @Nullable
    Notice awaitEnd() {
        return ending.join().orElse(null);
    }

    /** What to tell a caller whose operation on the agent failed. */
    synchronized ApiException unreachable(String action, IOException cause) {
        return stopping || agent.isClosed()
                ? stoppingError()
                : new ApiException(
                        ErrorCode.SANDBOX_UNREACHABLE,
                        "cannot %s: the sandbox does not answer (%s)".formatted(action, cause.getMessage()),
                        cause);
    }

    static ApiException stoppingError() {
        return new ApiException(ErrorCode.SANDBOX_STOPPING, "the sandbox is stopping");
    }
}
