package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.RequestMatch;
import dev.glovebox.gateway.policy.Rule;
import dev.glovebox.gateway.policy.TextMatch;
import dev.glovebox.sandboxes.ApiException;
import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a network policy in any of Vercel's three forms. A key that it does not know is refused, because a misspelt
 * one would widen the policy. No message quotes a header's value.
 */
public final class PolicyFields {
    /** What the JavaScript client puts in a policy that it has read back. */
    private static final String REDACTED = "<redacted>";

    private static final int MAX_PARTS = 32;
    private static final int MAX_BODY_CHARACTERS = 64 * 1024;
    private static final List<String> KEYS = List.of(
            "allow", "subnets", "allowedDomains", "allowedCIDRs", "deniedCIDRs", "injectionRules", "forwardRules");

    private PolicyFields() {}

    /** @throws IllegalArgumentException with a message for the policy's author */
    public static NetworkPolicy parse(String json) {
        try {
            if (json.isBlank()) {
                throw ApiException.badRequest("it is empty");
            }
            return read(Fields.parse(new ByteArrayInputStream(json.getBytes(UTF_8))));
        } catch (ApiException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    static NetworkPolicy read(Fields policy) {
        policy.allowOnly(Stream.concat(KEYS.stream(), Stream.of("mode")).toList());
        String mode = policy.text("mode").orElse("custom");
        if (mode.equals("allow-all") || mode.equals("deny-all")) {
            KEYS.stream().filter(policy::asksFor).findFirst().ifPresent(key -> {
                throw policy.invalid(key, "it cannot go with the mode " + mode);
            });
            return mode.equals("allow-all") ? NetworkPolicy.ALLOW_ALL : NetworkPolicy.DENY_ALL;
        }
        if (!mode.equals("custom")) {
            throw ApiException.badRequest("the mode of a networkPolicy must be allow-all, deny-all or custom");
        }
        List<DomainPattern> domains = each(policy, "allowedDomains", DomainPattern::parse);
        List<Cidr> allowed = each(policy, "allowedCIDRs", Cidr::parse);
        List<Cidr> denied = each(policy, "deniedCIDRs", Cidr::parse);
        List<Rule> rules = new ArrayList<>();
        policy.object("subnets").ifPresent(subnets -> {
            subnets.allowOnly(List.of("allow", "deny"));
            allowed.addAll(each(subnets, "allow", Cidr::parse));
            denied.addAll(each(subnets, "deny", Cidr::parse));
        });
        if (policy.isObject("allow")) {
            Fields byDomain = policy.object("allow").orElseThrow();
            for (String key : byDomain.keys()) {
                DomainPattern domain = policy.checked("allow", () -> DomainPattern.parse(key));
                domains.add(domain);
                byDomain.objects(key, NetworkPolicy.MAX_RULES)
                        .forEach(rule -> add(rules, rule, new Rule(domain, match(rule), action(rule))));
            }
        } else {
            domains.addAll(each(policy, "allow", DomainPattern::parse));
        }
        for (Fields rule : policy.objects("injectionRules", NetworkPolicy.MAX_RULES)) {
            rule.allowOnly(List.of("domain", "match", "headers"));
            add(rules, rule, new Rule(domain(rule), match(rule), new Action.Transform(headers(rule))));
        }
        for (Fields rule : policy.objects("forwardRules", NetworkPolicy.MAX_RULES)) {
            rule.allowOnly(List.of("domain", "match", "forwardURL"));
            add(rules, rule, new Rule(domain(rule), match(rule), forward(rule)));
        }
        return policy.checked("", () -> NetworkPolicy.custom(domains, allowed, denied, rules));
    }

    /** Checks the limits at each rule, before thousands of expressions have been compiled. */
    private static void add(List<Rule> rules, Fields source, Rule rule) {
        rules.add(rule);
        source.checked("", () -> NetworkPolicy.custom(List.of(), List.of(), List.of(), rules));
    }

    private static <T> List<T> each(Fields fields, String name, Function<String, T> parser) {
        return fields.texts(name).stream()
                .map(text -> fields.checked(name, () -> parser.apply(text)))
                .collect(Collectors.toCollection(ArrayList::new));
    }

    private static DomainPattern domain(Fields rule) {
        return rule.checked("domain", () -> DomainPattern.parse(rule.requiredText("domain")));
    }

    private static Action action(Fields rule) {
        rule.allowOnly(List.of("match", "transform", "forwardURL", "response"));
        return switch (rule.oneOf("transform", "forwardURL", "response")) {
            case "forwardURL" -> forward(rule);
            case "response" -> respond(rule.object("response").orElseThrow());
            default ->
                new Action.Transform(rule.objects("transform", MAX_PARTS).stream()
                        .flatMap(step -> headers(step.allowOnly(List.of("headers"))).stream())
                        .toList());
        };
    }

    private static Action forward(Fields rule) {
        try {
            URI url = new URI(rule.requiredText("forwardURL"));
            return rule.checked("forwardURL", () -> new Action.Forward(url));
        } catch (URISyntaxException e) {
            throw rule.invalid("forwardURL", "it is not a URL");
        }
    }

    private static Action respond(Fields response) {
        response.allowOnly(List.of("statusCode", "headers", "body", "contentType"));
        int status = response.smallCount("statusCode").orElseThrow(() -> response.missing("statusCode"));
        Optional<String> body = response.text("body");
        Optional<String> type = response.text("contentType");
        if (body.isPresent() && type.isEmpty()) {
            throw response.missing("contentType");
        }
        if (body.orElse("").length() > MAX_BODY_CHARACTERS) {
            throw response.invalid("body", "it may have at most " + MAX_BODY_CHARACTERS + " characters");
        }
        List<Header> headers = new ArrayList<>(headers(response));
        type.ifPresent(value -> {
            headers.removeIf(header -> header.name().equalsIgnoreCase("content-type"));
            headers.add(response.checked("contentType", () -> new Header("Content-Type", value)));
        });
        return response.checked("", () -> new Action.Respond(status, headers, body.orElse("")));
    }

    private static List<Header> headers(Fields owner) {
        Map<String, String> headers = owner.textMap("headers").orElse(Map.of());
        if (headers.size() > MAX_PARTS) {
            throw owner.invalid("headers", "there may be at most " + MAX_PARTS);
        }
        if (headers.containsValue(REDACTED)) {
            throw owner.invalid(
                    "headers", "a value is '" + REDACTED + "', as in a policy that was read back; give the real one");
        }
        return headers.entrySet().stream()
                .map(header -> owner.checked("headers", () -> new Header(header.getKey(), header.getValue())))
                .toList();
    }

    private static RequestMatch match(Fields rule) {
        return rule.object("match")
                .map(match -> {
                    match.allowOnly(List.of("path", "method", "queryString", "headers"));
                    List<String> methods = match.texts("method");
                    if (methods.size() > MAX_PARTS
                            || !methods.stream().allMatch(method -> method.matches("[A-Za-z_-]{1,32}"))) {
                        throw match.invalid("method", "it must list at most " + MAX_PARTS + " methods, such as GET");
                    }
                    return new RequestMatch(
                            text(match, "path", false),
                            methods,
                            pairs(match, "queryString", false),
                            pairs(match, "headers", true));
                })
                .orElse(RequestMatch.ANY);
    }

    private static List<RequestMatch.Pair> pairs(Fields match, String name, boolean keyInAnyCase) {
        return match.objects(name, MAX_PARTS).stream()
                .map(pair -> pair.allowOnly(List.of("key", "value")))
                .map(pair -> new RequestMatch.Pair(text(pair, "key", keyInAnyCase), text(pair, "value", false)))
                .toList();
    }

    private static @Nullable TextMatch text(Fields owner, String name, boolean anyCase) {
        return owner.object(name)
                .map(matcher -> {
                    String key = matcher.allowOnly(List.of("exact", "startsWith", "regex"))
                            .oneOf("exact", "startsWith", "regex");
                    TextMatch.Kind kind = Arrays.stream(TextMatch.Kind.values())
                            .filter(each -> PolicyWire.key(each).equals(key))
                            .findFirst()
                            .orElseThrow();
                    return matcher.checked(key, () -> new TextMatch(kind, matcher.requiredText(key), anyCase));
                })
                .orElse(null);
    }
}
