package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.gateway.CertificateAuthority;
import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.GuestUsage;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.Frame;
import dev.glovebox.sandboxes.agent.Link;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Secret;
import dev.glovebox.store.SpareTable;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/** Boots spares and clears them away. {@link Pool} says when. */
final class Spares {
    private static final Duration PRELOAD_PATIENCE = Duration.ofSeconds(20);

    /** The command would not have run the same way had it been asked for. */
    static final class UnfitForPreloading extends IOException {}

    private final Node node;
    private final Networks networks;
    private final Set<Agent> booting = ConcurrentHashMap.newKeySet();

    Spares(Node node, Networks networks) {
        this.node = node;
        this.networks = networks;
    }

    /** Runs once, before any request. */
    void recover() {
        Timers.inParallel(node.database().spares().of(node.name()), this::clearAway);
    }

    Spare boot(Spare.Kind kind, boolean preload) throws MachineException, IOException {
        Instant now = node.clock().instant();
        SpareTable.Names names = new SpareTable.Names(Ids.next("box", now), Ids.next("sbx", now));
        String id = names.sessionId();
        Secret key = new Secret(Ids.randomHex(Agent.KEY_BYTES));
        Agent agent = new Agent(node.machine(), id, key);
        node.database().spares().insert(names, node.name());
        // A snapshot's files are hostile, and could keep the agent from ever answering.
        Runnable cancel = node.timers().at(now.plus(Lifecycle.BOOT_DEADLINE), agent::close);
        DeadEnd link = null;
        booting.add(agent);
        try (var _ = node.disks().fetch(kind.diskId())) {
            node.machine()
                    .startIfRoom(new GuestSpec(
                            id,
                            names.sandboxId(),
                            kind.diskId(),
                            kind.image().id(),
                            kind.vcpus(),
                            DataSize.megabytes(kind.megabytes()),
                            List.of()));
            CertificateAuthority authority = CertificateAuthority.create(now);
            agent.configure(
                    Agent.User.of(kind.image()),
                    node.limits().guest().processes(),
                    node.clock(),
                    Lifecycle.BOOT_DEADLINE);
            networks.trust(agent, authority);
            link = networks.openDeadEnd(id, authority);
            if (kind.diskId() == null) {
                warmUp(agent, kind.image());
            }
            Invocation first = preload ? kind.first() : null;
            Spare.Preloaded preloaded = first == null ? null : preload(agent, first);
            node.machine().doze(id, true);
            GuestUsage used = node.machine().measure(id);
            if (!used.running()) {
                throw new IOException("it ended at once");
            }
            Spare spare = new Spare(names, key, authority, link, used.cpuMillis(), preloaded);
            if (spare.triedTheNetwork()) {
                throw new UnfitForPreloading();
            }
            return spare;
        } catch (MachineException | IOException | RuntimeException e) {
            if (link != null) {
                link.network().close();
            }
            clearAway(names);
            throw e;
        } finally {
            booting.remove(agent);
            cancel.run();
        }
    }

    /** Those that are under way fail, and clear themselves away. */
    void abandonBoots() {
        for (Agent agent : List.copyOf(booting)) {
            booting.remove(agent);
            agent.close();
        }
    }

    /** Safe to repeat. */
    void clearAway(SpareTable.Names names) {
        try {
            node.machine().stop(names.sessionId());
            node.machine().deleteDisk(names.sandboxId());
            node.database().spares().delete(names.sessionId());
        } catch (MachineException e) {
            LoggerFactory.getLogger(Spares.class).warn("cannot clear away a pooled sandbox; the next server will", e);
        }
    }

    /** Only on a built-in image, whose programs are ours. A guest's first one has to find and map the C library. */
    private void warmUp(Agent agent, Image image) throws IOException {
        var _ = new GuestProgram(Agent.User.of(image), "/", List.of("sh", "-c", ":"), Map.of("PATH", image.path()))
                .run(node, agent, null, OutputStream.nullOutputStream(), PRELOAD_PATIENCE);
    }

    /** Returns once the command has said that it is loaded. */
    private Spare.Preloaded preload(Agent agent, Invocation first) throws IOException {
        Instant now = node.clock().instant();
        String id = Ids.next("cmd", now);
        Runnable cancel = node.timers().at(now.plus(PRELOAD_PATIENCE), agent::close);
        try (Link link = agent.open()) {
            first.start(agent, link, id);
            awaitLoaded(link);
            return new Spare.Preloaded(first, id);
        } catch (IOException e) {
            throw booting.contains(agent) ? new UnfitForPreloading() : e;
        } finally {
            cancel.run();
        }
    }

    private static void awaitLoaded(Link link) throws IOException {
        Frame frame;
        do {
            frame = link.receive();
        } while ((frame.type() == Frame.STDOUT || frame.type() == Frame.STDERR)
                && !ISO_8859_1.decode(frame.payload()).toString().contains(CommandRequest.LOADED));
        if (frame.type() != Frame.STDOUT) {
            throw new IOException("it failed");
        }
    }
}
