package dev.glovebox.sandboxes;

import dev.glovebox.gateway.SandboxNetwork;
import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Project;
import dev.glovebox.store.Secret;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Does work on untrusted archives and disks in helper sandboxes, so that neither the server nor the host's kernel
 * parses them. A helper is the default image with one more disk, and nothing records it: the next root helper clears
 * away whatever a crash leaves.
 */
final class Workshop {
    static final String DISK = "/mnt/disk";

    private static final int JOBS_PER_PROJECT = 2;
    private static final Duration QUEUE_PATIENCE = Duration.ofMinutes(4);
    private static final Duration PATIENCE = Duration.ofHours(2);

    /** @param online whether it may reach what its project's ceiling allows */
    record Job(Project project, List<String> line, Map<String, String> variables, boolean online) {}

    /** @param lastDenial what the gateway last refused it */
    record Outcome(int exitCode, String errors, Optional<String> lastDenial) {
        String problem() {
            return errors
                    + lastDenial
                            .map(denial -> "; the gateway refused " + denial)
                            .orElse("");
        }
    }

    private final Node node;
    private final Networks networks;
    private final ImagePreparation images;
    private final Quotas quotas;
    private final DiskShares shares;
    private final Map<Project, Semaphore> turns = new ConcurrentHashMap<>();
    private final Set<String> running = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    Workshop(Node node, Networks networks, ImagePreparation images, Quotas quotas, DiskShares shares) {
        this.shares = shares;
        this.quotas = quotas;
        this.node = node;
        this.networks = networks;
        this.images = images;
    }

    /** An empty disk for a job to fill. Its caller renames or deletes it. */
    String newDisk(Project project) throws MachineException {
        quotas.admitDisk(project);
        String id = GuestSpec.TEMPORARY + Ids.randomHex(14);
        node.machine().createDisk(id, null, 0, 0);
        return id;
    }

    Outcome run(Job job, GuestSpec.Attachment disk, @Nullable InputStream in, OutputStream out)
            throws MachineException, IOException {
        Semaphore turn = turns.computeIfAbsent(job.project(), _ -> new Semaphore(JOBS_PER_PROJECT, true));
        try {
            if (!turn.tryAcquire(QUEUE_PATIENCE.toMillis(), TimeUnit.MILLISECONDS)) {
                throw new ApiException(
                        ErrorCode.LIMIT_REACHED,
                        "a project may pull, import or export at most " + JOBS_PER_PROJECT + " things at once");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        String id = GuestSpec.TEMPORARY + Ids.randomHex(14);
        Agent agent = new Agent(node.machine(), id, new Secret(Ids.randomHex(Agent.KEY_BYTES)));
        running.add(id);
        Runnable uncount = shares.count(id, job.project());
        try {
            if (closed) {
                throw new ApiException(ErrorCode.SHUTTING_DOWN, "the server is shutting down");
            }
            return runIn(id, agent, job, disk, in, out);
        } finally {
            turn.release();
            agent.close();
            Notice shortage = shares.shortage(id);
            uncount.run();
            requireWholeDisks(clearAway(id), shortage);
        }
    }

    /** What the host saw outweighs whatever the job reported, or failed with. */
    private static void requireWholeDisks(GuestEnding ending, Notice shortage) throws MachineException {
        if (ending.cause() == GuestEnding.Cause.HOST_DISK) {
            throw new MachineException(MachineException.Kind.HOST_FULL, shortage.message());
        }
        if (ending.cause() == GuestEnding.Cause.DISK_ERROR) {
            throw new MachineException(MachineException.Kind.FAILED, Endings.DISK_ERROR.message());
        }
    }

    void close() {
        closed = true;
        for (String id : running) {
            try {
                clearAway(id);
            } catch (MachineException _) {
                // The next helper will.
            }
        }
    }

    private Outcome runIn(
            String id, Agent agent, Job job, GuestSpec.Attachment disk, @Nullable InputStream in, OutputStream out)
            throws MachineException, IOException {
        Image image = images.prepare(ImageName.UNIVERSAL);
        int vcpus = Math.min(2, node.limits().guest().vcpus());
        node.machine()
                .start(new GuestSpec(
                        id,
                        id,
                        null,
                        image.id(),
                        vcpus,
                        DataSize.megabytes(GuestLimits.MEGABYTES_PER_VCPU),
                        List.of(disk)));
        node.assign(id, job.project());
        agent.configure(Agent.User.ROOT, node.limits().guest().processes(), node.clock(), Lifecycle.BOOT_DEADLINE);
        agent.mount(0, DISK, disk.frozen(), disk.imageId() != null);
        Map<String, String> variables = new HashMap<>(job.variables());
        variables.putAll(Map.of("PATH", image.path(), "LANG", "C.UTF-8"));
        AtomicReference<@Nullable String> denial = new AtomicReference<>();
        try (SandboxNetwork _ = job.online() ? networks.openForJob(id, job.project(), agent, denial::set) : null) {
            GuestProgram.Result result =
                    new GuestProgram(Agent.User.ROOT, "/", job.line(), variables).run(node, agent, in, out, PATIENCE);
            agent.shutDown(result.exitCode() == 0);
            return new Outcome(result.exitCode(), result.errors(), Optional.ofNullable(denial.get()));
        }
    }

    private GuestEnding clearAway(String id) throws MachineException {
        GuestEnding ending = node.machine().stop(id);
        node.machine().deleteDisk(id);
        running.remove(id);
        return ending;
    }
}
