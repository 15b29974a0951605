package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.gateway.policy.RequestHead;
import dev.glovebox.gateway.policy.RequestTarget;
import dev.glovebox.gateway.policy.Rule;
import dev.glovebox.gateway.policy.Verdict;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Decides what becomes of each request on one connection, and rewrites its head for that. */
final class Requests {
    /** Each would have some upstreams take the request for another than the one that was matched. */
    private static final Set<String> OVERRIDES = Set.of(
            "forwarded",
            "x-forwarded-host",
            "x-forwarded-prefix",
            "x-forwarded-server",
            "x-host",
            "x-http-method",
            "x-http-method-override",
            "x-method-override",
            "x-original-url",
            "x-rewrite-url");

    /** Each costs a step for every byte of a response. */
    private static final int MAX_MASKED = 64;

    sealed interface Decision {}

    /** The gateway answers. */
    record Answer(Action.Respond response) implements Decision {}

    /**
     * It goes upstream.
     *
     * @param audience of the identity token that it still needs, if it does
     * @param secrets to mask in the response
     * @param check whether a later policy would do the same with it
     */
    record Send(
            Upstreams.Destination destination,
            @Nullable String audience,
            List<String> secrets,
            NetworkEvent.Attempt attempt,
            Verdict verdict,
            Function<Firewall, Verdict> check)
            implements Decision {}

    private final Checkpoint checkpoint;
    private final @Nullable String serverName;
    private final int port;
    private final Inet4Address address;

    /** @param serverName null for plain HTTP */
    Requests(Checkpoint checkpoint, @Nullable String serverName, InetSocketAddress dialled) {
        this.checkpoint = checkpoint;
        this.serverName = serverName;
        this.port = dialled.getPort();
        this.address = (Inet4Address) dialled.getAddress();
    }

    /** @param head with no hop-by-hop headers left */
    Decision decide(HttpRequest head) {
        List<String> hosts = head.headers().getAll(HttpHeaderNames.HOST);
        String host =
                hosts.size() == 1 ? HostNames.inAuthority(hosts.getFirst()).orElse(null) : null;
        RequestTarget target = RequestTarget.parse(head.uri()).orElse(null);
        NetworkEvent.Attempt attempt =
                attempt(host, head.method().name() + " " + (target == null ? "" : target.path()));
        for (Rate rate : List.of(checkpoint.requests, checkpoint.matching)) {
            if (!rate.take()) {
                return overLimit(attempt, rate.denial());
            }
        }
        if (target == null || head.method().equals(HttpMethod.CONNECT) || hosts.size() > 1) {
            return refuse(400, attempt, Verdict.deny("a request must have a path, and one Host"));
        }
        if (serverName != null && !serverName.equals(host)) {
            return refuse(421, attempt, Verdict.deny("the Host must be the TLS server name, " + serverName));
        }
        Verdict verdict = host == null
                ? Verdict.deny("no allowed subnet")
                : checkpoint.firewall().lookUp(host);
        if (host == null || !verdict.allowed()) {
            return refuse(403, attempt, verdict);
        }
        if (checkpoint.firewall().hasRules(host) && !head.method().name().matches("[A-Z_-]+")) {
            // Some servers would take it for the method that a rule blocks.
            return refuse(400, attempt, Verdict.deny("the method must be in upper case"));
        }
        RequestHead request = new RequestHead(
                host, head.method().name(), target, head.headers().entries());
        Rule rule;
        try {
            rule = match(checkpoint.firewall(), request);
        } catch (IllegalArgumentException ambiguous) {
            return refuse(400, attempt, Verdict.deny(String.valueOf(ambiguous.getMessage())));
        }
        return apply(rule, request, head, attempt, verdict);
    }

    Answer malformed() {
        return refuse(
                400,
                attempt(serverName, ""),
                Verdict.deny("the request is malformed, too large or ambiguously framed"));
    }

    Answer overLimit(Verdict verdict) {
        return overLimit(attempt(serverName, ""), verdict);
    }

    static Action.Respond explanation(int status, String text) {
        return new Action.Respond(
                status, List.of(new Header("Content-Type", "text/plain; charset=utf-8")), "Glovebox " + text + "\n");
    }

    private Decision apply(
            @Nullable Rule rule, RequestHead request, HttpRequest head, NetworkEvent.Attempt attempt, Verdict allowed) {
        Firewall firewall = checkpoint.firewall();
        String host = request.host();
        HttpHeaders headers = head.headers();
        String pathAndQuery = request.target().path() + request.target().query();
        if (firewall.hasRules(host)) {
            head.setUri(pathAndQuery);
            Heads.removeIf(headers, OVERRIDES::contains);
        }
        List<String> secrets = Mask.secretsIn(firewall.policy().injectedFor(host));
        if (secrets.size() > MAX_MASKED) {
            return refuse(403, attempt, Verdict.deny("limit of " + MAX_MASKED + " values to mask for one domain"));
        }
        boolean carriesSecret = rule != null && !(rule.action() instanceof Action.Respond);
        if (carriesSecret && request.method().matches("TRAC[EK]")) {
            return refuse(403, attempt, Verdict.deny("TRACE, which would echo what its rule adds"));
        }
        if (carriesSecret || !secrets.isEmpty()) {
            // A mask cannot see into what is compressed.
            headers.set(HttpHeaderNames.ACCEPT_ENCODING, HttpHeaderValues.IDENTITY);
            headers.remove(HttpHeaderNames.SEC_WEBSOCKET_EXTENSIONS).remove("grpc-accept-encoding");
        }
        Upstreams.Destination origin =
                new Upstreams.Destination(host, port, serverName != null, Upstreams.Chooser.GUEST);
        List<Rule> rules = firewall.policy().rulesFor(host).toList();
        Function<Firewall, Verdict> check = next ->
                next.policy().rulesFor(host).toList().equals(rules) ? next.lookUp(host) : recheck(next, request, rule);
        if (rule == null) {
            return new Send(origin, null, secrets, attempt, allowed, check);
        }
        String position = " rule "
                + (firewall.policy().rules().stream()
                                .filter(other -> other.domain().equals(rule.domain()))
                                .toList()
                                .indexOf(rule)
                        + 1)
                + " of " + rule.domain();
        return switch (rule.action()) {
            case Action.Respond response -> {
                checkpoint.record(
                        attempt.noting("answered with " + response.status()), Verdict.allow("response" + position));
                yield new Answer(response);
            }
            case Action.Forward forward -> {
                Heads.removeIf(
                        headers, name -> name.startsWith("vercel-forwarded-") || name.equals(Exchange.IDENTITY_HEADER));
                headers.set("vercel-forwarded-host", host)
                        .set("vercel-forwarded-scheme", attempt.protocol())
                        .set("vercel-forwarded-port", port)
                        .set("vercel-forwarded-path", pathAndQuery)
                        .set(HttpHeaderNames.HOST, forward.authority());
                head.setUri(forward.path() + pathAndQuery);
                yield new Send(
                        Upstreams.Destination.of(forward, Upstreams.Chooser.POLICY),
                        forward.audience(),
                        secrets,
                        attempt.noting("forwarded to " + forward.audience()),
                        Verdict.allow("forwardURL" + position),
                        check);
            }
            case Action.Service(Action.Forward service, List<Header> set) -> {
                replace(headers, set);
                headers.set(HttpHeaderNames.HOST, service.authority());
                yield new Send(
                        Upstreams.Destination.of(service, Upstreams.Chooser.OPERATOR),
                        null,
                        secrets,
                        attempt,
                        Firewall.SERVICE,
                        check);
            }
            case Action.Transform(List<Header> set) -> {
                if (serverName == null) {
                    yield refuse(
                            403,
                            attempt,
                            Verdict.deny("transform" + position + ", whose headers never go over plain HTTP "));
                }
                replace(headers, set);
                yield new Send(
                        origin,
                        null,
                        secrets,
                        attempt.noting("set " + set.stream().map(Header::name).collect(Collectors.joining(", "))),
                        Verdict.allow("transform" + position),
                        check);
            }
        };
    }

    private static void replace(HttpHeaders headers, List<Header> set) {
        for (Header header : set) {
            Heads.removeIf(headers, Header.comparable(header.name())::equals);
            headers.set(header.name(), header.value());
        }
    }

    /** A request in progress outlives a new value for its header, but not the loss of its rule. */
    private Verdict recheck(Firewall firewall, RequestHead request, @Nullable Rule was) {
        Verdict changed = Verdict.deny("its rule has changed");
        if (!checkpoint.matching.take()) {
            return checkpoint.matching.denial();
        }
        try {
            Action before = was == null ? null : was.action();
            Action now = Optional.ofNullable(match(firewall, request))
                    .map(Rule::action)
                    .orElse(null);
            boolean same = Objects.equals(before, now)
                    || (now instanceof Action.Transform && !(before instanceof Action.Forward));
            Verdict domain = firewall.lookUp(request.host());
            return same || !domain.allowed() ? domain : changed;
        } catch (IllegalArgumentException ambiguous) {
            return changed;
        }
    }

    private @Nullable Rule match(Firewall firewall, RequestHead request) {
        long before = System.nanoTime();
        try {
            return firewall.policy().match(request).orElse(null);
        } finally {
            checkpoint.matching.charge((System.nanoTime() - before) / 1000);
        }
    }

    private NetworkEvent.Attempt attempt(@Nullable String host, String detail) {
        return new NetworkEvent.Attempt(
                NetworkEvent.Kind.REQUEST,
                serverName == null ? "http" : "https",
                host,
                host == null ? address : null,
                port,
                detail.strip());
    }

    private Answer overLimit(NetworkEvent.Attempt attempt, Verdict verdict) {
        checkpoint.recordLimit(attempt, verdict);
        return new Answer(explanation(429, "refused this request: " + verdict.rule()));
    }

    private Answer refuse(int status, NetworkEvent.Attempt attempt, Verdict verdict) {
        checkpoint.record(attempt, verdict);
        return new Answer(explanation(
                status,
                "refused this request" + (attempt.host() == null ? "" : " to " + attempt.host()) + ": "
                        + verdict.rule()));
    }
}
