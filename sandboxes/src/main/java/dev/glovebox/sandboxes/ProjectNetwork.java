package dev.glovebox.sandboxes;

import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.NetworkPolicy;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the operator has set for a project. It is stored as JSON, so its names are part of the database's format.
 *
 * @param defaultPolicy for a sandbox that is created without one; null for the ceiling
 * @param openedRanges private ranges that its sandboxes' policies may reach
 */
public record ProjectNetwork(@Nullable NetworkPolicy defaultPolicy, NetworkPolicy ceiling, List<Cidr> openedRanges) {
    public static final ProjectNetwork UNSET = new ProjectNetwork(null, NetworkPolicy.ALLOW_ALL, List.of());

    public ProjectNetwork {
        if (!ceiling.rules().isEmpty()) {
            throw new IllegalArgumentException("a ceiling lists domains and subnets, and cannot have rules");
        }
        Optional.ofNullable(defaultPolicy)
                .flatMap(policy -> policy.beyond(ceiling))
                .ifPresent(entry -> {
                    throw new IllegalArgumentException(
                            "the default policy allows " + entry + ", which the ceiling does not");
                });
    }
}
