package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.gateway.policy.Header;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Option;

/** The flags that make a network policy. */
final class PolicyOptions {
    private static final Pattern INJECTION = Pattern.compile("([^:=]+):\\s*([^:=\\s]+)=(.*)");
    private static final Pattern VARIABLE = Pattern.compile("\\$(?:\\{([A-Za-z_]\\w*)}|([A-Za-z_]\\w*))");

    @Option(
            names = "--allow",
            paramLabel = "DOMAIN",
            split = ",",
            description =
                    "Let it reach this domain (*.example.com for those beneath it), address or range. Repeatable.")
    final List<String> allowed = new ArrayList<>();

    @Option(names = "--allow-all", description = "Let it reach the public internet.")
    boolean allowAll;

    @Option(
            names = "--inject",
            paramLabel = "DOMAIN:Header=$NAME",
            description =
                    "Allow the domain, and add the header to HTTPS requests for it. The sandbox never sees your variable's value. Repeatable.")
    final List<String> injections = new ArrayList<>();

    boolean isGiven() {
        return allowAll || !allowed.isEmpty() || !injections.isEmpty();
    }

    /** In the API's form, and checked as the server will check it. */
    String json(Map<String, String> environment) {
        ObjectNode policy = JsonNodeFactory.instance.objectNode();
        if (allowAll && injections.isEmpty()) {
            return policy.put("mode", "allow-all").toString();
        }
        ObjectNode domains = policy.putObject("allow");
        for (String injection : injections) {
            Matcher parts = INJECTION.matcher(injection);
            if (!parts.matches() || !VARIABLE.matcher(parts.group(3)).find()) {
                // Without the argument: the shell may have put the secret in it.
                throw new IllegalArgumentException(
                        "--inject takes 'DOMAIN:Header=$NAME', in single quotes so that your shell leaves $NAME alone");
            }
            Header header =
                    new Header(parts.group(2), VARIABLE.matcher(parts.group(3)).replaceAll(variable -> {
                        String name = requireNonNullElse(variable.group(1), variable.group(2));
                        if (environment.getOrDefault(name, "").isBlank()) {
                            throw new IllegalArgumentException(
                                    "--inject needs the variable " + name + ", which is not set, or not exported");
                        }
                        return Matcher.quoteReplacement(
                                environment.getOrDefault(name, "").strip());
                    }));
            ArrayNode rules = domains.withArrayProperty(domain(parts.group(1)));
            JsonNode rule = rules.isEmpty() ? rules.addObject() : rules.get(0);
            rule.withArrayProperty("transform").addObject().putObject("headers").put(header.name(), header.value());
        }
        for (String entry : allowAll ? List.of("*") : allowed) {
            if (entry.matches("[\\d.]+(/\\d+)?")) {
                policy.withObjectProperty("subnets")
                        .withArrayProperty("allow")
                        .add(Cidr.parse(entry).toString());
            } else {
                domains.withArrayProperty(domain(entry));
            }
        }
        return policy.toString();
    }

    private static String domain(String text) {
        return DomainPattern.parse(text).toString().toLowerCase(Locale.ROOT);
    }
}
