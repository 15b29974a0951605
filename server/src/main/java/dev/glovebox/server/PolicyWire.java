package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.RequestMatch;
import dev.glovebox.gateway.policy.Rule;
import dev.glovebox.gateway.policy.TextMatch;
import java.net.URI;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A policy as it is read back: in Vercel's flat form, with the names of headers and never their values. */
final class PolicyWire {
    private PolicyWire() {}

    static ObjectNode of(NetworkPolicy policy) {
        ObjectNode json = Wire.object().put("mode", Wire.label(policy.mode()).replace('_', '-'));
        policy.domains()
                .forEach(domain -> json.withArrayProperty("allowedDomains").add(domain.toString()));
        policy.allowedRanges()
                .forEach(range -> json.withArrayProperty("allowedCIDRs").add(range.toString()));
        policy.deniedRanges()
                .forEach(range -> json.withArrayProperty("deniedCIDRs").add(range.toString()));
        policy.rules().stream()
                .map(PolicyWire::of)
                .forEach(rule -> json.withArrayProperty(rule.list()).add(rule.json()));
        return json;
    }

    /** A rule as it is read back, and the list that it stands in. */
    record Entry(String list, JsonNode json) {}

    static Entry of(Rule rule) {
        ObjectNode entry = Wire.object().put("domain", rule.domain().toString());
        String list = switch (rule.action()) {
            case Action.Transform(List<Header> headers) -> {
                headers.stream().map(Header::name).distinct().forEach(entry.putArray("headerNames")::add);
                yield "injectionRules";
            }
            case Action.Forward(URI url) -> {
                entry.put("forwardURL", url.toString());
                yield "forwardRules";
            }
            case Action.Service _ ->
                throw new IllegalStateException("only the server's own sandboxes have such a rule");
            case Action.Respond response -> {
                entry.put("statusCode", response.status());
                yield "responseRules";
            }
        };
        if (!rule.match().equals(RequestMatch.ANY)) {
            entry.set("match", match(rule.match()));
        }
        return new Entry(list, entry);
    }

    static String key(TextMatch.Kind kind) {
        return switch (kind) {
            case EXACT -> "exact";
            case STARTS_WITH -> "startsWith";
            case REGEX -> "regex";
        };
    }

    private static ObjectNode match(RequestMatch match) {
        ObjectNode json = put(Wire.object(), "path", match.path());
        match.methods().forEach(method -> json.withArrayProperty("method").add(method));
        match.query().forEach(pair -> json.withArrayProperty("queryString").add(pair(pair)));
        match.headers().forEach(pair -> json.withArrayProperty("headers").add(pair(pair)));
        return json;
    }

    private static ObjectNode pair(RequestMatch.Pair pair) {
        return put(put(Wire.object(), "key", pair.key()), "value", pair.value());
    }

    private static ObjectNode put(ObjectNode json, String name, @Nullable TextMatch match) {
        if (match != null) {
            json.putObject(name).put(key(match.kind()), match.text());
        }
        return json;
    }
}
