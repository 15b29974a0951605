package dev.glovebox.server;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.ImageName;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Previews;
import dev.glovebox.store.SandboxSettings;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Reads the fields that create and update a sandbox, and refuses by name those that this server cannot honour. */
final class SandboxFields {
    private static final String NO_SNAPSHOTS = "this server keeps each sandbox's latest files, and has no snapshots";

    private static final Map<String, String> UNSUPPORTED = new TreeMap<>(Map.of(
            "source",
            "write the files after creating the sandbox",
            "networkId",
            "the operator opens private ranges with --allow-private",
            "credentials",
            "broker them with a transform rule in networkPolicy",
            "mounts",
            "this server has no drives",
            "keepLastSnapshots",
            NO_SNAPSHOTS,
            "currentSnapshotId",
            NO_SNAPSHOTS,
            "failoverRegions",
            "this server is the one region " + Wire.REGION,
            "expiryNotificationLeadTime",
            "this server sends no webhooks"));

    private SandboxFields() {}

    static ImageName image(Fields body, ImageName fallback) {
        Optional<String> image = body.text("image");
        Optional<String> runtime = body.text("runtime");
        if (image.isPresent() && runtime.isPresent()) {
            throw ApiException.badRequest("give image or runtime, not both");
        }
        try {
            return image.or(() -> runtime).map(ImageName::of).orElse(fallback);
        } catch (IllegalArgumentException e) {
            throw new ApiException(
                    ErrorCode.NOT_FOUND, (image.isPresent() ? "image: " : "runtime: ") + e.getMessage(), e);
        }
    }

    /** What is absent stays as it is. */
    static SandboxSettings apply(Fields body, SandboxSettings base) {
        UNSUPPORTED.forEach(body::refuse);
        // 0 means never, which is how long files are kept.
        if (body.count("snapshotExpiration").orElse(0L) != 0) {
            throw body.unsupported("snapshotExpiration", NO_SNAPSHOTS);
        }
        if (!body.text("region").orElse(Wire.REGION).equals(Wire.REGION)) {
            throw body.unsupported("region", "this server is the one region " + Wire.REGION);
        }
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
                body.textMap("env").orElse(base.environment()),
                body.textMap("tags").orElse(base.tags()),
                base.network(),
                base.sealedPolicy(),
                new Previews(
                        body.numbers("ports")
                                .map(base.previews()::withPorts)
                                .orElse(base.previews())
                                .routes(),
                        body.flag("privatePorts").orElse(base.previews().needToken())));
    }

    static @Nullable NetworkPolicy policy(Fields body) {
        return body.object("networkPolicy").map(PolicyFields::read).orElse(null);
    }
}
