package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.glovebox.gateway.Errand;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.Project;
import dev.glovebox.store.Secret;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Where an OAuth provider gives out tokens. */
final class TokenEndpoint {
    private static final Header FORM = new Header("Content-Type", "application/x-www-form-urlencoded");
    private static final int MAX_LOGIN_CHARACTERS = 6000;

    /** @param lifetimeMillis 0 if the access token does not expire */
    record Tokens(Secret access, @Nullable Secret refresh, long lifetimeMillis) {}

    private final Sandboxes sandboxes;
    private final Project project;
    private final Capability.Client client;
    private final Secret secret;

    /** If the client's secret is brokered, the manifest has only its placeholder, and the value is as it is set now. */
    TokenEndpoint(
            Sandboxes sandboxes, Project project, Capability.Client client, Collection<Variables.Variable> variables) {
        String host = host("tokenEndpoint", client.tokenEndpoint());
        this.sandboxes = sandboxes;
        this.project = project;
        this.client = client;
        this.secret = variables.stream()
                .filter(variable -> Injections.placeholder(variable.name())
                        .equals(client.secret().reveal()))
                .findFirst()
                .map(variable -> {
                    if (variable.binding() == null
                            || !variable.binding().covers(host)
                            || !variable.binding().headers().isEmpty()) {
                        throw ApiException.badRequest(
                                "to be the client's secret, %s must be bound to %s, with no header"
                                        .formatted(variable.name(), host));
                    }
                    return variable.value();
                })
                .orElse(client.secret());
        if (login().length() > MAX_LOGIN_CHARACTERS) {
            throw ApiException.badRequest(
                    "clientId and clientSecret may have at most " + MAX_LOGIN_CHARACTERS + " characters");
        }
    }

    /** Providers differ in where they want the client's secret, so it tries the body and then the header. */
    Tokens exchange(Map<String, String> fields) throws IOException {
        Errand.Reply reply = post(
                List.of(FORM),
                form(fields) + "&" + form(Map.of("client_id", client.id(), "client_secret", secret.reveal())));
        if (reply.status() == 401 || (reply.status() == 400 && reply.body().contains("invalid_client"))) {
            reply = post(
                    List.of(
                            FORM,
                            new Header(
                                    "Authorization",
                                    "Basic " + Base64.getEncoder().encodeToString(login().getBytes(UTF_8)))),
                    form(fields));
        }
        JsonNode answer;
        try {
            answer = Json.tree("", reply.body(), 10_000);
        } catch (IllegalArgumentException _) {
            answer = MissingNode.getInstance();
        }
        String access = answer.path("access_token").asText("");
        if (reply.status() != 200 || !access.matches("[!-~]{1,8000}")) {
            // Only its code, since the rest may quote what was sent.
            String code = answer.path("error").asText("");
            throw new IOException("%s gave no token: it answered %d%s"
                    .formatted(
                            URI.create(client.tokenEndpoint()).getHost(),
                            reply.status(),
                            code.matches("[a-z_]{1,40}") ? ", " + code : ""));
        }
        long seconds = Math.min(answer.path("expires_in").asLong(), Integer.MAX_VALUE);
        String refresh = answer.path("refresh_token").asText("");
        return new Tokens(
                new Secret(access),
                refresh.isEmpty() ? null : new Secret(refresh),
                seconds > 0 ? seconds * 1000 : client.lifetimeMillis());
    }

    static String host(String field, String url) {
        Matcher parts = Pattern.compile(
                        "https://([A-Za-z0-9.-]+)(:[1-9]\\d{0,3})?([/?](?:[\\w./?&=:~+-]++|%\\p{XDigit}{2})*+)?")
                .matcher(url);
        if (!parts.matches() || URI.create(url).getHost() == null) {
            throw ApiException.badRequest(field + " must be an https URL");
        }
        return parts.group(1);
    }

    static String form(Map<String, String> fields) {
        return fields.entrySet().stream()
                .filter(field -> !field.getValue().isEmpty())
                .map(field -> URLEncoder.encode(field.getKey(), UTF_8) + "="
                        + URLEncoder.encode(field.getValue(), UTF_8).replace("+", "%20"))
                .collect(Collectors.joining("&"));
    }

    private String login() {
        return URLEncoder.encode(client.id(), UTF_8) + ":" + URLEncoder.encode(secret.reveal(), UTF_8);
    }

    private Errand.Reply post(List<Header> headers, String body) throws IOException {
        return sandboxes.send(
                project,
                NetworkPolicy.ALLOW_ALL,
                new Errand("POST", URI.create(client.tokenEndpoint()), headers, body));
    }
}
