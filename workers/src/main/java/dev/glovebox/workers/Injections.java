package dev.glovebox.workers;

import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.RequestMatch;
import dev.glovebox.gateway.policy.Rule;
import dev.glovebox.gateway.policy.TextMatch;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns secrets into the gateway's rules. */
final class Injections {
    private static final List<String> SCHEMES = List.of("Bearer ", "token ", "");

    /** @param instead the Authorization header that it replaces; null if it is added to every request */
    private record Injection(
            DomainPattern domain, Header header, @Nullable String instead) {}

    private Injections() {}

    static String placeholder(String name) {
        return "glovebox-brokered-" + name;
    }

    /** Only the first rule that matches applies, so narrower domains come first, each with all that the wider ones add. */
    static List<Rule> rules(Collection<Variables.Variable> variables, List<Manifest.Credential> declared) {
        List<Injection> all =
                variables.stream().flatMap(variable -> of(variable, declared)).toList();
        List<DomainPattern> domains =
                all.stream().map(Injection::domain).distinct().toList();
        List<Rule> rules = new ArrayList<>();
        for (DomainPattern domain : domains.stream()
                .sorted(Comparator.comparingLong(each ->
                        -domains.stream().filter(other -> other.covers(each)).count()))
                .toList()) {
            List<Injection> here = all.stream()
                    .filter(injection -> injection.domain().covers(domain))
                    .toList();
            List<Header> always = here.stream()
                    .filter(injection -> injection.instead() == null)
                    .map(Injection::header)
                    .toList();
            for (Injection injection : here) {
                if (injection.instead() != null) {
                    RequestMatch.Pair sent = new RequestMatch.Pair(
                            new TextMatch(TextMatch.Kind.EXACT, "authorization", true),
                            new TextMatch(TextMatch.Kind.EXACT, injection.instead(), false));
                    rules.add(new Rule(
                            domain,
                            new RequestMatch(null, List.of(), List.of(), List.of(sent)),
                            new Action.Transform(Stream.concat(always.stream(), Stream.of(injection.header()))
                                    .toList())));
                }
            }
            if (!always.isEmpty()) {
                rules.add(new Rule(domain, RequestMatch.ANY, new Action.Transform(always)));
            }
        }
        return rules;
    }

    private static Stream<Injection> of(Variables.Variable variable, List<Manifest.Credential> declared) {
        Binding binding = variable.binding();
        if (binding == null) {
            return Stream.empty();
        }
        String secret = variable.value().reveal();
        List<Manifest.Credential> asked = declared.stream()
                .filter(credential -> credential.key().equals(variable.name()))
                .toList();
        if (!asked.isEmpty()) {
            return asked.stream()
                    .filter(credential -> !binding.headers().isEmpty() || credential.usesCredentialHeaders())
                    .flatMap(credential -> always(
                            binding.within(credential.domain()),
                            binding.headers().isEmpty() ? credential.headers() : binding.headers(),
                            secret));
        }
        if (!binding.headers().isEmpty()) {
            return always(binding.domains(), binding.headers(), secret);
        }
        return binding.domains().stream()
                .flatMap(domain -> SCHEMES.stream()
                        .map(scheme -> new Injection(
                                domain,
                                new Header("Authorization", scheme + secret, secret),
                                scheme + placeholder(variable.name()))));
    }

    private static Stream<Injection> always(List<DomainPattern> domains, Map<String, String> templates, String secret) {
        return domains.stream()
                .flatMap(domain -> templates.entrySet().stream()
                        .map(template -> new Injection(
                                domain,
                                new Header(
                                        template.getKey(), template.getValue().replace(Binding.MARKER, secret), secret),
                                null)));
    }
}
