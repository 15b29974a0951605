package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.SandboxLocks;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Secret;
import dev.glovebox.store.StateTable;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs the authorization-code flow, and keeps and refreshes its tokens. A grant keeps the client as it was when someone
 * with the right to set secrets started the flow, so no later deploy can redirect a refresh.
 */
public final class OAuthGrants {
    private static final Duration FLOW_LIFETIME = Duration.ofMinutes(15);
    private static final Duration MARGIN = Duration.ofSeconds(30);
    private static final int MAX_FLOWS = 1000;
    private static final Set<String> OUR_PARAMETERS =
            Set.of("response_type", "client_id", "redirect_uri", "state", "code_challenge", "code_challenge_method");

    /** @param user empty for the worker's own */
    public record Connection(
            String key,
            String user,
            List<DomainPattern> domains,
            @Nullable Instant expiresAt,
            Instant updatedAt) {}

    private record Flow(
            String grant,
            Capability.Client client,
            Binding binding,
            String redirect,
            Secret verifier,
            Instant expiresAt) {}

    private record Grant(
            Capability.Client client,
            Binding binding,
            Secret access,
            @Nullable Secret refresh,
            @Nullable Instant expiresAt,
            Instant updatedAt) {}

    private final Platform platform;
    private final States states;
    private final Variables variables;
    private final SandboxLocks locks;

    OAuthGrants(Platform platform, Variables variables) {
        this.platform = platform;
        this.locks = new SandboxLocks(platform.fleet(), "grant");
        this.states = platform.states();
        this.variables = variables;
    }

    /** Returns the page at which a person agrees. */
    public String start(
            Deployment deployment, Capability.OAuth connection, @Nullable String user, Binding given, String redirect) {
        Worker worker = deployment.worker();
        Capability.Client client = connection.client();
        if (client == null) {
            throw new ApiException(
                    ErrorCode.UNSUPPORTED,
                    "'" + connection.slug()
                            + "' is managed by Notion; give it a clientId, clientSecret and endpoints of your own");
        }
        if (!client.callbackUrl().isEmpty() && !client.callbackUrl().equals(redirect)) {
            throw new ApiException(
                    ErrorCode.UNSUPPORTED, "callbackUrl is not supported: the provider must redirect to " + redirect);
        }
        if (client.id().isEmpty()) {
            throw ApiException.badRequest("its clientId is empty; set the variable that holds it, and deploy again");
        }
        Binding binding = given.over(Stream.of(grantKey(worker, connection, user), grantKey(worker, connection, null))
                .flatMap(key -> states.find(key, Grant.class).stream())
                .filter(grant -> grant.client().id().equals(client.id())
                        && grant.client().tokenEndpoint().equals(client.tokenEndpoint())
                        && grant.client().authorizationEndpoint().equals(client.authorizationEndpoint()))
                .map(Grant::binding)
                .findFirst()
                .orElse(null));
        String consent = TokenEndpoint.host("authorizationEndpoint", client.authorizationEndpoint());
        String exchange = TokenEndpoint.host("tokenEndpoint", client.tokenEndpoint());
        if (binding.domains().isEmpty()) {
            throw ApiException.badRequest("say with --domain where the tokens may go: the API's domain, and " + exchange
                    + " if that is the provider's");
        }
        if (!binding.covers(exchange)) {
            throw ApiException.badRequest("the worker would have the code exchanged at " + exchange
                    + "; if that is the provider's, add it with --domain");
        }
        if (!binding.covers(consent)) {
            throw ApiException.badRequest(
                    "the worker would send you to " + consent + "; if that is the provider's, add it with --domain");
        }
        var _ = endpoint(worker, client);
        if (states.names(worker, StateTable.Kind.AUTHORIZATION).size() >= MAX_FLOWS) {
            throw new ApiException(
                    ErrorCode.RATE_LIMITED, "a worker may have at most " + MAX_FLOWS + " authorizations waiting");
        }

        String nonce = Ids.randomHex(24);
        Flow flow = new Flow(
                grantKey(worker, connection, user).name(),
                client,
                binding,
                redirect,
                new Secret(Ids.randomHex(32)),
                platform.now().plus(FLOW_LIFETIME));
        states.put(States.key(worker, StateTable.Kind.AUTHORIZATION, nonce), flow, flow.expiresAt());
        Map<String, String> query = new LinkedHashMap<>(Map.of("scope", client.scope()));
        query.putAll(client.parameters());
        query.keySet().removeAll(OUR_PARAMETERS);
        query.putAll(Map.of(
                "response_type",
                "code",
                "client_id",
                client.id(),
                "redirect_uri",
                redirect,
                "state",
                worker.id() + "." + nonce,
                "code_challenge",
                challenge(flow.verifier()),
                "code_challenge_method",
                "S256"));
        return client.authorizationEndpoint()
                + (client.authorizationEndpoint().contains("?") ? "&" : "?")
                + TokenEndpoint.form(query);
    }

    /** The state is the only authority, and works once. Returns the worker's name. */
    public String finish(String state, String code) {
        String[] parts = state.split("\\.", 2);
        ApiException unknown =
                ApiException.badRequest("this authorization is unknown, used or expired; start it again");
        Worker worker = platform.database()
                .workers()
                .find(parts[0])
                .filter(_ -> parts.length == 2)
                .orElseThrow(() -> unknown);
        StateTable.Key key = States.key(worker, StateTable.Kind.AUTHORIZATION, parts[1]);
        Flow flow = states.find(key, Flow.class)
                .filter(found -> states.delete(key) && platform.now().isBefore(found.expiresAt()))
                .orElseThrow(() -> unknown);
        try (var _ = locks.lock(worker.project(), worker.id() + flow.grant())) {
            states.put(
                    States.key(worker, StateTable.Kind.GRANT, flow.grant()),
                    exchange(
                            worker,
                            flow.client(),
                            flow.binding(),
                            null,
                            Map.of(
                                    "grant_type",
                                    "authorization_code",
                                    "code",
                                    code,
                                    "redirect_uri",
                                    flow.redirect(),
                                    "code_verifier",
                                    flow.verifier().reveal())),
                    null);
            return worker.name();
        } catch (IOException e) {
            throw new ApiException(ErrorCode.CONFLICT, String.valueOf(e.getMessage()), e);
        }
    }

    public List<Connection> list(Worker worker) {
        return states.names(worker, StateTable.Kind.GRANT).stream()
                .flatMap(name -> states.find(States.key(worker, StateTable.Kind.GRANT, name), Grant.class).stream()
                        .map(grant -> new Connection(
                                name.substring(0, name.indexOf(' ')),
                                name.substring(name.indexOf(' ') + 1),
                                grant.binding().domains(),
                                grant.expiresAt(),
                                grant.updatedAt())))
                .toList();
    }

    /** Forgets the tokens. The provider is not told. */
    public void revoke(Worker worker, String slug, @Nullable String user) {
        StateTable.Key key = grantKey(worker, slug, user);
        try (var _ = locks.lock(worker.project(), worker.id() + key.name())) {
            if (!states.delete(key)) {
                throw new ApiException(ErrorCode.NOT_FOUND, "there is no such connection");
            }
        }
    }

    /** An end user's run never gets the worker's own. Refreshes are one at a time, since a refresh token may work only once. */
    Optional<Variables.Variable> token(
            Worker worker, Capability.OAuth connection, @Nullable String user, Duration limit, Consumer<String> notes) {
        StateTable.Key key = grantKey(worker, connection, user);
        try (var _ = locks.lock(worker.project(), worker.id() + key.name())) {
            Grant grant = states.find(key, Grant.class).orElse(null);
            if (grant != null && grant.refresh() != null && expiresWithin(grant, limit.plus(MARGIN))) {
                try {
                    grant = exchange(
                            worker,
                            grant.client(),
                            grant.binding(),
                            grant.refresh(),
                            Map.of(
                                    "grant_type",
                                    "refresh_token",
                                    "refresh_token",
                                    grant.refresh().reveal()));
                    states.put(key, grant, null);
                } catch (IOException | ApiException e) {
                    notes.accept("cannot refresh the token of '" + connection.slug() + "': " + e.getMessage());
                }
            }
            if (grant == null || expiresWithin(grant, Duration.ZERO)) {
                notes.accept("'%s' is not connected%s; see 'glovebox workers oauth start'"
                        .formatted(connection.slug(), user == null ? "" : " for " + user));
                return Optional.empty();
            }
            return Optional.of(
                    new Variables.Variable(connection.variable(), grant.access(), grant.binding(), grant.updatedAt()));
        }
    }

    /** The scheduler's step. */
    void expire(Worker worker, String nonce) {
        states.delete(States.key(worker, StateTable.Kind.AUTHORIZATION, nonce));
    }

    private boolean expiresWithin(Grant grant, Duration time) {
        return grant.expiresAt() != null
                && !grant.expiresAt().isAfter(platform.now().plus(time));
    }

    private Grant exchange(
            Worker worker,
            Capability.Client client,
            Binding binding,
            @Nullable Secret refresh,
            Map<String, String> fields)
            throws IOException {
        TokenEndpoint.Tokens got = endpoint(worker, client).exchange(fields);
        return new Grant(
                client,
                binding,
                got.access(),
                got.refresh() == null ? refresh : got.refresh(),
                got.lifetimeMillis() == 0 ? null : platform.now().plusMillis(got.lifetimeMillis()),
                platform.now());
    }

    private TokenEndpoint endpoint(Worker worker, Capability.Client client) {
        return new TokenEndpoint(
                platform.sandboxes(),
                worker.project(),
                client,
                variables.of(worker, null).values());
    }

    private static StateTable.Key grantKey(Worker worker, Capability.OAuth connection, @Nullable String user) {
        return grantKey(worker, connection.slug(), user);
    }

    private static StateTable.Key grantKey(Worker worker, String slug, @Nullable String user) {
        return States.key(worker, StateTable.Kind.GRANT, slug + " " + (user == null ? "" : Caller.checkUser(user)));
    }

    private static String challenge(Secret verifier) {
        try {
            return Base64.getUrlEncoder()
                    .withoutPadding()
                    .encodeToString(MessageDigest.getInstance("SHA-256")
                            .digest(verifier.reveal().getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
