package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.ImageName;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.Limits;
import dev.glovebox.sandboxes.NewSandbox;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.Environment;
import dev.glovebox.store.Previews;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.Session;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads the fields that create and update a sandbox, and refuses by name those that this server cannot honour. */
final class SandboxFields {
    private static final Map<String, String> UNSUPPORTED = new TreeMap<>(Map.of(
            "networkId",
            "the operator opens private ranges with --allow-private",
            "credentials",
            "broker them with a transform rule in networkPolicy",
            "failoverRegions",
            "this server is one region",
            "expiryNotificationLeadTime",
            "this server sends no webhooks"));

    private SandboxFields() {}

    static NewSandbox create(Fields body, ImageName defaultImage, SandboxSettings defaults) {
        body.refuse("currentSnapshotId", "give a source of the type snapshot");
        String snapshotId = StorageFields.snapshotId(body);
        if (snapshotId != null && body.asksFor("image")) {
            throw ApiException.badRequest("give image or a snapshot as the source, not both");
        }
        return new NewSandbox(
                body.text("name").orElse(null),
                image(body).orElse(defaultImage.reference()),
                snapshotId,
                StorageFields.fetched(body),
                apply(body, defaults),
                policy(body));
    }

    static NewSandbox fork(Fields body, Sandboxes.View source) {
        List.of("source", "currentSnapshotId")
                .forEach(name -> body.refuse(name, "a fork starts from its sandbox's current snapshot"));
        body.refuse("count", "it is only for a live fork");
        Sandbox sandbox = source.sandbox();
        if (sandbox.currentSnapshotId() != null
                && !image(body).orElse(sandbox.image()).equals(sandbox.image())) {
            throw body.unsupported("image", "a fork starts from its sandbox's current snapshot, which has its own");
        }
        return new NewSandbox(
                body.text("name").orElse(null),
                image(body).orElse(sandbox.image()),
                sandbox.currentSnapshotId(),
                null,
                apply(body, sandbox.settings().forFork()),
                requireNonNullElse(policy(body), source.policy()));
    }

    /** With a count, their names end in -1, -2 and so on. */
    static List<NewSandbox> liveForks(Fields body, Sandboxes.View source) {
        List.of("source", "currentSnapshotId", "image", "runtime", "resources", "mounts")
                .forEach(name -> body.refuse(name, "a live fork has its source's memory, size and disks"));
        Optional<Integer> count = body.smallCount("count");
        if (count.filter(asked -> asked < 1 || asked > Limits.CLONES).isPresent()) {
            throw body.invalid("count", "it must be from 1 to " + Limits.CLONES);
        }
        Session session = source.session();
        return IntStream.rangeClosed(1, count.orElse(1))
                .mapToObj(number -> new NewSandbox(
                        body.text("name")
                                .map(name -> count.isPresent() ? name + "-" + number : name)
                                .orElse(null),
                        source.sandbox().image(),
                        null,
                        null,
                        apply(
                                body,
                                source.sandbox()
                                        .settings()
                                        .forFork()
                                        .withSize(session.vcpus(), session.memoryMegabytes())),
                        requireNonNullElse(policy(body), source.policy())))
                .toList();
    }

    static void requireOwnRegion(Fields body) {
        String own = Wire.REGION.get();
        if (!body.text("region").orElse(own).equals(own)) {
            throw body.unsupported("region", "this server is the one region " + own);
        }
    }

    private static Optional<String> image(Fields body) {
        if (body.asksFor("image") && body.asksFor("runtime")) {
            throw ApiException.badRequest("give image or runtime, not both");
        }
        return body.text("image").or(() -> body.text("runtime"));
    }

    /** What is absent stays as it is. */
    static SandboxSettings apply(Fields body, SandboxSettings base) {
        UNSUPPORTED.forEach(body::refuse);
        requireOwnRegion(body);
        Optional<Fields> resources = body.object("resources");
        Optional<Integer> vcpus = resources.flatMap(fields -> fields.smallCount("vcpus"));
        Optional<Integer> memory = resources.flatMap(fields -> fields.smallCount("memory"));
        int perVcpu = GuestLimits.MEGABYTES_PER_VCPU;
        return new SandboxSettings(
                body.flag("persistent").orElse(base.persistent()),
                vcpus.orElse(base.vcpus()),
                memory.or(() -> vcpus.map(count -> Math.clamp((long) count * perVcpu, 0, Integer.MAX_VALUE)))
                        .orElse(base.memoryMegabytes()),
                body.count("timeout").orElse(base.timeoutMillis()),
                body.textMap("env").<Environment>map(Environment.Given::new).orElse(base.environment()),
                body.textMap("tags").orElse(base.tags()),
                base.network(),
                base.sealedPolicy(),
                new Previews(
                        body.numbers("ports")
                                .map(base.previews()::withPorts)
                                .orElse(base.previews())
                                .routes(),
                        body.flag("privatePorts").orElse(base.previews().needToken())),
                StorageFields.apply(body, base.storage()));
    }

    static @Nullable NetworkPolicy policy(Fields body) {
        return body.object("networkPolicy").map(PolicyFields::read).orElse(null);
    }
}
