package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Sums up an audit trail: what a sandbox reached, and what it was refused. */
final class Destinations implements Consumer<JsonNode> {
    private static final int MAX_REFUSALS = 20;

    private final SortedSet<String> domains = new TreeSet<>();
    private final SortedSet<String> subnets = new TreeSet<>();
    private final Set<String> refusals = new LinkedHashSet<>();
    private final SortedSet<String> withRules = new TreeSet<>();
    private boolean moreRefusals;
    private long lastNumber;
    private boolean gaps;

    @Override
    public void accept(JsonNode record) {
        gaps |= record.path("seq").asLong() != lastNumber + 1;
        lastNumber = record.path("seq").asLong();
        // apt asks for these before every host, and does without them.
        if (!record.has("protocol") || record.path("host").asText().matches("_https?\\._tcp\\..*")) {
            return;
        }
        boolean byAddress =
                record.path("protocol").asText().matches("tcp|udp") || (record.has("address") && !record.has("host"));
        String host = record.path("host").asText();
        String address = record.path("address").asText();
        switch (record.path("verdict").asText()) {
            case "allowed" -> {
                if (record.path("rule").asText().matches("(response|forwardURL|transform) rule .*")) {
                    withRules.add(host);
                }
                // A name that was looked up stays needed for that, even if its traffic is allowed by address.
                if (!host.isEmpty()) {
                    domains.add(host);
                }
                if (byAddress) {
                    subnets.add(address + "/32");
                }
            }
            case "denied" -> {
                String refusal = refusal(record, byAddress, host, address);
                moreRefusals |= refusals.size() >= MAX_REFUSALS && !refusals.contains(refusal);
                if (refusals.size() < MAX_REFUSALS) {
                    refusals.add(refusal);
                }
            }
            default -> {}
        }
    }

    /** The tightest policy that allows all that was reached. */
    ObjectNode policy() {
        ObjectNode policy = JsonNodeFactory.instance.objectNode();
        if (domains.isEmpty() && subnets.isEmpty()) {
            return policy.put("mode", "deny-all");
        }
        domains.forEach(policy.putArray("allow")::add);
        subnets.forEach(subnet ->
                policy.withObjectProperty("subnets").withArrayProperty("allow").add(subnet));
        return policy;
    }

    /** One line for each, with the flag of {@code run} that would allow it, if one would. */
    List<String> refusals() {
        return Stream.concat(refusals.stream(), moreRefusals ? Stream.of("blocked more than these") : Stream.empty())
                .toList();
    }

    /** The domains for which a rule decided a request. */
    Set<String> withRules() {
        return withRules;
    }

    boolean hasGaps() {
        return gaps;
    }

    private static String refusal(JsonNode record, boolean byAddress, String host, String address) {
        String rule = record.path("rule").asText();
        String target = byAddress
                ? "%s to %s:%s%s"
                        .formatted(
                                record.path("protocol").asText().toUpperCase(Locale.ROOT),
                                address,
                                record.path("port").asText(),
                                host.isEmpty() ? "" : " (" + host + ")")
                : host.isEmpty() ? "a " + record.path("kind").asText() + " that names no host" : host;
        if (rule.startsWith("private")) {
            return "blocked %s, at a private address; the server's --allow-private %s/32 would open that"
                    .formatted(target, address);
        }
        if (rule.matches("deny-all|no allowed .*") && (byAddress || !host.isEmpty())) {
            return "blocked %s; --allow %s would allow it".formatted(target, byAddress ? address : host);
        }
        return "blocked %s: %s".formatted(target, rule);
    }
}
