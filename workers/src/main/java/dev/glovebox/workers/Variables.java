package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Project;
import dev.glovebox.store.Secret;
import dev.glovebox.store.VariableTable;
import dev.glovebox.store.Worker;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Workers' variables. One with a binding is a secret: it is brokered, whatever any manifest says, and never read back. */
public final class Variables {
    static final String NOTION_TOKEN = "NOTION_API_TOKEN";
    static final String NOTION_URL = "NOTION_API_BASE_URL";

    private static final Binding NOTION = Binding.of(List.of("api.notion.com"), List.of(), Map.of());
    private static final int MAX_VARIABLES = 256;
    private static final int MAX_VALUE_BYTES = 64 * 1024;
    private static final int MAX_PLAIN_BYTES = 128 * 1024;
    private static final int MAX_SECRET_CHARACTERS = 4096;

    /** @param binding null for an ordinary variable */
    public record Variable(
            String name, Secret value, @Nullable Binding binding, Instant updatedAt) {}

    private record Stored(Secret value, @Nullable Binding binding) {}

    private final Platform platform;
    private final VariableTable table;
    private final Registry registry;

    Variables(Platform platform, Registry registry) {
        this.platform = platform;
        this.table = platform.database().variables();
        this.registry = registry;
    }

    /** @param worker null for the project's */
    public List<Variable> list(Project project, @Nullable String worker, @Nullable String user) {
        return of(owner(project, worker == null ? null : registry.get(project, worker), user));
    }

    /**
     * Sets all of them or none. A secret that is set again keeps each part of its binding that is not given.
     *
     * @param workerName null for the project's
     * @param plain the names that the worker may read, though they look like secrets
     * @param toDeclaredDomains whether to bind each credential that has no binding yet to the domains that the serving version declares for it
     */
    public List<Variable> set(
            Project project,
            @Nullable String workerName,
            @Nullable String user,
            Map<String, String> values,
            Binding given,
            List<String> plain,
            boolean toDeclaredDomains) {
        if (workerName != null && !given.workers().isEmpty()) {
            throw ApiException.badRequest("workers is only for a project's secret");
        }
        return platform.database().inTransaction(Lock.project(project), () -> {
            Worker worker = workerName == null ? null : registry.getOrCreate(project, workerName);
            VariableTable.Owner owner = owner(project, worker, user);
            List<Manifest.Credential> declared = Optional.ofNullable(worker)
                    .flatMap(registry::serving)
                    .map(serving -> serving.manifest().credentials())
                    .orElse(List.of());
            if (toDeclaredDomains && declared.stream().noneMatch(credential -> values.containsKey(credential.key()))) {
                throw ApiException.badRequest(
                        "the serving version declares none of these as a credential; deploy it first, or give --domain");
            }
            Map<String, Binding> earlier = new HashMap<>(Map.of(NOTION_TOKEN, NOTION));
            // A value that stands in for a secret is one too.
            layers(project, worker, user)
                    .forEach(layer -> layer.stream()
                            .filter(variable -> variable.binding() != null)
                            .forEach(variable -> earlier.put(variable.name(), variable.binding())));

            Set<String> readable = new HashSet<>(plain);
            of(owner).forEach(variable -> readable.add(variable.name()));
            List<String> suspect = new ArrayList<>();
            values.forEach((name, value) -> {
                checkName(name);
                List<DomainPattern> wanted = declared.stream()
                        .filter(credential -> credential.key().equals(name))
                        .map(Manifest.Credential::domain)
                        .toList();
                Binding binding = (toDeclaredDomains && !wanted.isEmpty() && !earlier.containsKey(name)
                                ? new Binding(wanted, List.of(), given.headers())
                                : given)
                        .over(earlier.get(name));
                boolean secret = worker == null
                        || user != null
                        || !wanted.isEmpty()
                        || !binding.domains().isEmpty()
                        || !binding.headers().isEmpty();
                if (secret && plain.contains(name)) {
                    throw ApiException.badRequest(name + " is a secret, so it cannot be plain");
                }
                if (!secret && !readable.contains(name) && LikelySecrets.includes(name, value)) {
                    suspect.add(name);
                }
                Stored stored = secret ? secret(name, value.strip(), binding, worker, wanted) : plain(name, value);
                table.put(
                        owner,
                        new VariableTable.Entry(
                                name, platform.vault().seal(seal(owner, name), stored), platform.now()));
            });

            if (!suspect.isEmpty()) {
                throw ApiException.badRequest(
                        "nothing was set, since the worker could read what looks like a secret: %s. Bind each first with 'glovebox workers env set %s KEY --domain DOMAIN', or give --plain %s (in the API, domains or plain)"
                                .formatted(String.join(", ", suspect), workerName, String.join(",", suspect)));
            }
            List<Variable> all = of(owner);
            if (all.size() > MAX_VARIABLES
                    || all.stream()
                                    .filter(each -> each.binding() == null)
                                    .mapToLong(each -> each.value().reveal().getBytes(UTF_8).length)
                                    .sum()
                            > MAX_PLAIN_BYTES) {
                throw new ApiException(
                        ErrorCode.LIMIT_REACHED,
                        "there may be at most %d variables, and %d bytes in the ordinary ones"
                                .formatted(MAX_VARIABLES, MAX_PLAIN_BYTES));
            }
            return all.stream()
                    .filter(variable -> values.containsKey(variable.name()))
                    .toList();
        });
    }

    /** @param worker null for the project's */
    public void unset(Project project, @Nullable String worker, @Nullable String user, String name) {
        if (!table.delete(owner(project, worker == null ? null : registry.get(project, worker), user), name)) {
            throw new ApiException(ErrorCode.NOT_FOUND, "'" + Json.brief(name, 128) + "' is not set");
        }
    }

    /** By name. A run for an end user never gets the Notion token of anyone else. */
    Map<String, Variable> of(Worker worker, @Nullable String user) {
        Map<String, Variable> found = new TreeMap<>();
        List<List<Variable>> layers = layers(worker.project(), worker, user);
        for (int i = 0; i < layers.size(); i++) {
            if (user != null && i == layers.size() / 2) {
                found.remove(NOTION_TOKEN);
            }
            layers.get(i).forEach(variable -> found.put(variable.name(), variable));
        }
        return found;
    }

    /** The project's and then the worker's, and then the same for the user. Each overrides those before it. */
    private List<List<Variable>> layers(Project project, @Nullable Worker worker, @Nullable String user) {
        List<List<Variable>> layers = new ArrayList<>();
        for (String whose : user == null ? List.of("") : List.of("", user)) {
            layers.add(of(new VariableTable.Owner(project, "", whose)).stream()
                    .filter(shared ->
                            worker == null || requireNonNull(shared.binding()).allows(worker))
                    .toList());
            if (worker != null) {
                layers.add(of(new VariableTable.Owner(project, worker.id(), whose)));
            }
        }
        return layers;
    }

    private List<Variable> of(VariableTable.Owner owner) {
        return table.of(owner).stream()
                .map(entry -> {
                    Stored stored = platform.vault().open(seal(owner, entry.name()), entry.sealed(), Stored.class);
                    return new Variable(entry.name(), stored.value(), stored.binding(), entry.updatedAt());
                })
                .toList();
    }

    private static Stored secret(
            String name, String value, Binding binding, @Nullable Worker worker, List<DomainPattern> wanted) {
        if (binding.domains().isEmpty()) {
            throw ApiException.badRequest(name + " is a secret, so say where it may be sent with --domain"
                    + (wanted.isEmpty()
                            ? ""
                            : ". The worker asks for %s; --declared-domains grants that"
                                    .formatted(wanted.stream()
                                            .map(Object::toString)
                                            .collect(Collectors.joining(", ")))));
        }
        if (worker == null && binding.workers().isEmpty()) {
            throw ApiException.badRequest(
                    "say which workers may use " + name + " with --worker, or --worker '*' for all");
        }
        if (!value.matches("[ -~]{1," + MAX_SECRET_CHARACTERS + "}")) {
            throw ApiException.badRequest("%s goes in a header, so it must be one line of 1 to %d ASCII characters"
                    .formatted(name, MAX_SECRET_CHARACTERS));
        }
        return new Stored(
                new Secret(value),
                worker == null ? binding : new Binding(binding.domains(), List.of(), binding.headers()));
    }

    private static Stored plain(String name, String value) {
        if (value.indexOf(0) >= 0 || value.getBytes(UTF_8).length > MAX_VALUE_BYTES) {
            throw ApiException.badRequest("%s may have at most %d bytes, and no NUL".formatted(name, MAX_VALUE_BYTES));
        }
        return new Stored(new Secret(value), null);
    }

    private static void checkName(String name) {
        if (!name.matches("[A-Za-z_]\\w{0,127}")) {
            // Without the name, which may be a value in the wrong place.
            throw ApiException.badRequest(
                    "a variable's name must be 1 to 128 letters, digits or '_', and not start with a digit");
        }
        if (name.matches("NOTION_(INPUT_PAYLOAD_PATH|RUN_METADATA_PATH|WORKFLOW_STEP_DIRECTORY)")) {
            throw ApiException.badRequest(name + " is reserved");
        }
    }

    private static VariableTable.Owner owner(Project project, @Nullable Worker worker, @Nullable String user) {
        return new VariableTable.Owner(
                project, worker == null ? "" : worker.id(), user == null ? "" : Caller.checkUser(user));
    }

    private static String seal(VariableTable.Owner owner, String name) {
        return String.join(" ", owner.project().team(), owner.project().name(), owner.workerId(), owner.user(), name);
    }
}
