package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.glovebox.gateway.Errand;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Notion's public API, for one worker, at no more than its documented three requests a second for each token. */
final class NotionApi {
    private static final String VERSION = "2025-09-03";
    private static final Duration GAP = Duration.ofMillis(334);
    private static final int MAX_BODY_BYTES = 500_000;

    /** Its status is 0 if there was no answer. */
    static final class Refused extends IOException {
        final int status;
        final Duration retryAfter;

        Refused(int status, Duration retryAfter, String message) {
            super(message);
            this.status = status;
            this.retryAfter = retryAfter;
        }
    }

    /** When each token's next request may go. */
    static final class Pace {
        private final Map<Secret, Instant> next = new HashMap<>();

        synchronized Duration reserve(Secret token, Instant now) {
            next.values().removeIf(now::isAfter);
            return Duration.between(
                    now,
                    next.merge(token, now.plus(GAP), (taken, _) -> taken.plus(GAP))
                            .minus(GAP));
        }
    }

    private final Platform platform;
    private final Pace pace;
    private final Worker worker;
    private final NetworkPolicy policy;
    private final Secret token;
    private final String base;

    NotionApi(
            Platform platform,
            Pace pace,
            Worker worker,
            NetworkPolicy policy,
            Map<String, Variables.Variable> variables)
            throws Refused {
        Variables.Variable secret = variables.get(Variables.NOTION_TOKEN);
        this.base = Optional.ofNullable(variables.get(Variables.NOTION_URL))
                .filter(url -> url.binding() == null)
                .map(url -> url.value().reveal().replaceFirst("/+$", ""))
                .orElse("https://api.notion.com");
        Matcher url =
                Pattern.compile("https://([\\w.-]+)(:[1-9]\\d{0,3})?[\\w/.-]*").matcher(base);
        if (secret == null
                || !url.matches()
                || !requireNonNull(secret.binding()).covers(url.group(1))) {
            throw new Refused(
                    401,
                    Duration.ZERO,
                    "a mirror needs " + Variables.NOTION_TOKEN + " to be set, and bound to the host of " + base);
        }
        this.platform = platform;
        this.pace = pace;
        this.worker = worker;
        this.policy = policy;
        this.token = secret.value();
    }

    JsonNode send(String method, String path, @Nullable JsonNode body) throws Refused, InterruptedException {
        String text = body == null ? "" : body.toString();
        if (text.getBytes(UTF_8).length > MAX_BODY_BYTES) {
            throw new Refused(400, Duration.ZERO, "it is larger than the 500 KB that Notion takes");
        }
        Thread.sleep(pace.reserve(token, platform.now()));
        Errand.Reply reply;
        try {
            reply = platform.sandboxes()
                    .send(
                            worker.project(),
                            policy,
                            new Errand(
                                    method,
                                    URI.create(base + "/v1/" + path),
                                    List.of(
                                            new Header("Authorization", "Bearer " + token.reveal()),
                                            new Header("Notion-Version", VERSION),
                                            new Header("Content-Type", "application/json")),
                                    text));
        } catch (IOException e) {
            throw new Refused(0, Duration.ZERO, String.valueOf(e.getMessage()));
        }
        JsonNode answer;
        try {
            answer = Json.tree("Notion's answer", reply.body().replace(token.reveal(), "***"), 200_000);
        } catch (IllegalArgumentException e) {
            answer = MissingNode.getInstance();
        }
        if (reply.status() != 200 || !answer.isObject()) {
            throw new Refused(
                    reply.status(),
                    Duration.ofSeconds(reply.retryAfter().matches("\\d{1,5}") ? Long.parseLong(reply.retryAfter()) : 0),
                    "Notion answered " + reply.status() + ": "
                            + Json.brief(answer.path("message").asText("it gave no reason"), 500));
        }
        return answer;
    }

    /** One that is fit for a path. */
    static String id(JsonNode object) throws Refused {
        String id = object.path("id").asText();
        if (!id.matches("[\\w-]{1,64}")) {
            throw new Refused(0, Duration.ZERO, "Notion's answer has no id");
        }
        return id;
    }
}
