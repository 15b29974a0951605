package dev.glovebox.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.stream.Stream;

/** What a sandbox or a worker may reach. It never changes: each method returns another. */
public final class NetworkPolicy {
    private final ObjectNode json;

    private NetworkPolicy(ObjectNode json) {
        this.json = json;
    }

    /** Allows the public internet. */
    public static NetworkPolicy allowAll() {
        return new NetworkPolicy(Trees.object().put("mode", "allow-all"));
    }

    /** Allows nothing, not even DNS. */
    public static NetworkPolicy denyAll() {
        return new NetworkPolicy(Trees.object().put("mode", "deny-all"));
    }

    /** Allows only these domains. {@code *.example.com} stands for those beneath it, and {@code *} for all. */
    public static NetworkPolicy allow(String... domains) {
        ObjectNode json = Trees.object();
        Stream.of(domains).forEach(json.putObject("allow")::putArray);
        return new NetworkPolicy(json);
    }

    /** Takes JSON in any form that the API does. */
    public static NetworkPolicy parse(String json) throws IOException {
        if (!(Trees.read(json) instanceof ObjectNode object)) {
            throw new IOException("a network policy must be a JSON object");
        }
        return new NetworkPolicy(object);
    }

    /** Also allows the domain, and has the gateway set the header on HTTPS requests to it. The sandbox never sees the value. */
    public NetworkPolicy withHeader(String domain, String name, String value) {
        ObjectNode next = extensible();
        ArrayNode rules = next.withObjectProperty("allow").withArrayProperty(domain);
        JsonNode rule = rules.isEmpty() ? rules.addObject() : rules.get(0);
        rule.withArrayProperty("transform").addObject().putObject("headers").put(name, value);
        return new NetworkPolicy(next);
    }

    /** Also allows a range of addresses, such as {@code 203.0.113.0/24}. */
    public NetworkPolicy withSubnet(String range) {
        ObjectNode next = extensible();
        next.withObjectProperty("subnets").withArrayProperty("allow").add(range);
        return new NetworkPolicy(next);
    }

    ObjectNode json() {
        return json;
    }

    private ObjectNode extensible() {
        if (!json.path("allow").isObject()) {
            throw new IllegalStateException("only a policy from allow() can be added to");
        }
        return json.deepCopy();
    }
}
