package dev.glovebox.workers;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.store.Worker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out what a run is given: variables with placeholders for its secrets, and the rules that put the real ones in. */
final class Brokering {
    /** @param notes each secret that the worker asks for and will not get */
    record Access(Map<String, String> environment, NetworkPolicy policy, List<String> notes) {}

    private final Registry registry;
    private final Variables variables;
    private final OAuthGrants grants;

    Brokering(Registry registry, Variables variables, OAuthGrants grants) {
        this.registry = registry;
        this.variables = variables;
        this.grants = grants;
    }

    Map<String, String> forImport(Worker worker) {
        return environment(
                variables.of(worker, null),
                registry.serving(worker)
                        .map(serving -> serving.manifest().credentials())
                        .orElse(List.of()));
    }

    /** @param limit how long its tokens must last */
    Access forRun(Deployment deployment, @Nullable String user, Duration limit) {
        Map<String, Variables.Variable> all = variables.of(deployment.worker(), user);
        List<Manifest.Credential> declared = deployment.manifest().credentials();
        List<String> notes = new ArrayList<>(notes(all, declared));
        for (Capability.OAuth connection : deployment.manifest().all(Capability.OAuth.class)) {
            grants.token(deployment.worker(), connection, user, limit, notes::add)
                    .ifPresent(token -> all.put(token.name(), token));
        }
        try {
            return new Access(
                    environment(all, declared),
                    registry.policy(deployment.worker()).withRules(Injections.rules(all.values(), declared)),
                    notes);
        } catch (IllegalArgumentException e) {
            throw Failure.raise(
                    Failure.Code.MISCONFIGURED,
                    "the worker's secrets do not fit in its network policy: " + e.getMessage());
        }
    }

    List<String> notes(Deployment deployment) {
        return notes(
                variables.of(deployment.worker(), null), deployment.manifest().credentials());
    }

    private static Map<String, String> environment(
            Map<String, Variables.Variable> all, List<Manifest.Credential> declared) {
        Map<String, String> environment = new HashMap<>();
        all.forEach((name, variable) -> environment.put(
                name,
                variable.binding() != null
                                || declared.stream()
                                        .anyMatch(credential -> credential.key().equals(name))
                        ? Injections.placeholder(name)
                        : variable.value().reveal()));
        return environment;
    }

    private static List<String> notes(Map<String, Variables.Variable> all, List<Manifest.Credential> declared) {
        return declared.stream()
                .flatMap(credential -> {
                    Variables.Variable variable = all.get(credential.key());
                    Binding binding = variable == null ? null : variable.binding();
                    if (binding == null) {
                        return Stream.of("the credential %s is %s; set it with 'glovebox workers env set' and --domain"
                                .formatted(credential.key(), variable == null ? "not set" : "not bound to any domain"));
                    }
                    if (binding.headers().isEmpty() && !credential.usesCredentialHeaders()) {
                        return Stream.of("the secret %s is not sent in %s unless it is set with --header"
                                .formatted(
                                        credential.key(),
                                        String.join(", ", credential.headers().keySet())));
                    }
                    return binding.within(credential.domain()).isEmpty()
                            ? Stream.of("the secret %s is not bound to %s, so it is not sent there"
                                    .formatted(credential.key(), credential.domain()))
                            : Stream.empty();
                })
                .distinct()
                .toList();
    }
}
