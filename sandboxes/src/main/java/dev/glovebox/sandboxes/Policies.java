package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.Rule;
import dev.glovebox.store.Database;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.SealedTable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps network policies, which hold secrets, sealed. */
public final class Policies {
    private static final int MAX_CHARACTERS = 4 * 1024 * 1024;
    private static final JsonMapper JSON =
            JsonMapper.builder().disable(MapperFeature.AUTO_DETECT_IS_GETTERS).build();

    private final SealedTable table;
    private final MasterKey key;

    public Policies(Database database, MasterKey key) {
        this.table = database.sealed();
        this.key = key;
    }

    /** One that can no longer be opened, because the master key was replaced, allows nothing. */
    public NetworkPolicy of(Sandbox sandbox) {
        return switch (sandbox.settings().network()) {
            case ALLOW_ALL -> NetworkPolicy.ALLOW_ALL;
            case DENY_ALL -> NetworkPolicy.DENY_ALL;
            case CUSTOM ->
                open(sandbox.project(), requireNonNull(sandbox.settings().sealedPolicy()), NetworkPolicy.class)
                        .orElse(NetworkPolicy.DENY_ALL);
        };
    }

    public ProjectNetwork of(Project project) {
        return table.projectNetwork(project.principal())
                .map(stored -> open(project.principal(), stored, ProjectNetwork.class)
                        .orElse(new ProjectNetwork(null, NetworkPolicy.DENY_ALL, List.of())))
                .orElse(ProjectNetwork.UNSET);
    }

    public void set(Project project, ProjectNetwork network) {
        table.setProjectNetwork(project, seal(project, network));
    }

    /** @param policy null for the project's default */
    NetworkPolicy choose(Project project, @Nullable NetworkPolicy policy) {
        ProjectNetwork network = of(project);
        NetworkPolicy chosen = policy != null ? policy : requireNonNullElse(network.defaultPolicy(), network.ceiling());
        chosen.beyond(network.ceiling()).ifPresent(entry -> {
            throw new ApiException(
                    ErrorCode.FORBIDDEN,
                    "the network policy asks for " + entry + ", which is beyond this project's ceiling");
        });
        return chosen;
    }

    SandboxSettings apply(Project project, SandboxSettings settings, @Nullable NetworkPolicy policy) {
        NetworkPolicy chosen = choose(project, policy);
        return switch (chosen.mode()) {
            case ALLOW_ALL -> settings.withNetwork(SandboxSettings.NetworkMode.ALLOW_ALL, null);
            case DENY_ALL -> settings.withNetwork(SandboxSettings.NetworkMode.DENY_ALL, null);
            case CUSTOM -> settings.withNetwork(SandboxSettings.NetworkMode.CUSTOM, seal(project, chosen));
        };
    }

    /** In one line, with no secret. */
    public static String describe(NetworkPolicy policy) {
        if (policy.mode() != NetworkPolicy.Mode.CUSTOM) {
            return policy.mode() == NetworkPolicy.Mode.ALLOW_ALL ? "allow-all" : "deny-all";
        }
        return Stream.of(
                        Map.entry("allow", policy.domains()),
                        Map.entry("subnets.allow", policy.allowedRanges()),
                        Map.entry("subnets.deny", policy.deniedRanges()),
                        Map.entry(
                                "rules for",
                                policy.rules().stream()
                                        .map(Rule::domain)
                                        .distinct()
                                        .toList()))
                .filter(part -> !part.getValue().isEmpty())
                .map(part -> part.getKey() + " "
                        + part.getValue().stream().map(Object::toString).collect(Collectors.joining(", ")))
                .collect(Collectors.joining("; "));
    }

    private String seal(Project project, Object value) {
        String json = JSON.valueToTree(value).toString();
        if (json.length() > MAX_CHARACTERS) {
            // Edits can add up to more than one body holds.
            throw new ApiException(
                    ErrorCode.TOO_LARGE, "a network policy may have at most " + MAX_CHARACTERS + " characters as JSON");
        }
        return key.seal(owner(project), json);
    }

    private <T> Optional<T> open(Project project, String sealed, Class<T> type) {
        return key.open(owner(project), sealed).map(json -> {
            try {
                return JSON.readValue(json, type);
            } catch (JsonProcessingException _) {
                // Without the cause, which would quote it.
                throw new IllegalStateException("a stored network policy is from a newer Glovebox");
            }
        });
    }

    private static String owner(Project project) {
        return "network " + project.team() + "/" + project.name();
    }
}
