package dev.glovebox.sandboxes;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.store.SandboxSettings;
import org.jspecify.annotations.Nullable;

/**
 * A request for a sandbox.
 *
 * @param name null for a generated one
 * @param image passed over if there is a snapshot
 * @param policy null for the project's default
 */
public record NewSandbox(
        @Nullable String name,
        String image,
        @Nullable String snapshotId,
        @Nullable Source source,
        SandboxSettings settings,
        @Nullable NetworkPolicy policy) {}
