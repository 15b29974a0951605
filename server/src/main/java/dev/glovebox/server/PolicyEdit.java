package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.RequestMatch;
import dev.glovebox.gateway.policy.Rule;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Adds to a policy and takes from it, so that a caller who cannot read its secrets can still keep them. A rule is never
 * changed, only replaced, so no edit can lead a secret to another domain.
 *
 * @param unwanted in the form in which a policy is read back
 */
record PolicyEdit(NetworkPolicy wanted, JsonNode unwanted) implements UnaryOperator<NetworkPolicy> {
    private static final List<String> LISTS =
            List.of("allowedDomains", "allowedCIDRs", "deniedCIDRs", "injectionRules", "forwardRules", "responseRules");

    static PolicyEdit read(Fields body) {
        body.allowOnly(List.of("add", "remove"));
        body.object("add").ifPresent(add -> add.refuse("mode", "replace the policy to change its mode"));
        body.object("remove").ifPresent(remove -> remove.allowOnly(LISTS));
        return new PolicyEdit(
                body.object("add").map(PolicyFields::read).orElse(NetworkPolicy.DENY_ALL),
                body.json("remove").orElse(MissingNode.getInstance()));
    }

    @Override
    public NetworkPolicy apply(NetworkPolicy before) {
        if (before.mode() == NetworkPolicy.Mode.ALLOW_ALL) {
            throw new ApiException(
                    ErrorCode.CONFLICT, "the policy is allow-all, which has no entries; replace it instead");
        }
        requirePresent(PolicyWire.of(before));
        List<Rule> rules = rules(before);
        rules.stream()
                .filter(rule -> !edit("allowedDomains", before.domains(), wanted.domains())
                        .contains(rule.domain()))
                .findFirst()
                .ifPresent(rule -> {
                    throw ApiException.badRequest(rule.domain() + " has rules, which allow it; remove them with it");
                });
        NetworkPolicy after;
        try {
            after = NetworkPolicy.custom(
                    edit("allowedDomains", before.domains(), wanted.domains()),
                    edit("allowedCIDRs", before.allowedRanges(), wanted.allowedRanges()),
                    edit("deniedCIDRs", before.deniedRanges(), wanted.deniedRanges()),
                    rules);
        } catch (IllegalArgumentException e) {
            throw ApiException.badRequest(String.valueOf(e.getMessage()));
        }
        if (after.resolvesEveryName() && !before.resolvesEveryName()) {
            throw new ApiException(
                    ErrorCode.CONFLICT,
                    "with allowed addresses and no allowed domain, every name would resolve, and data could leave by DNS; keep or add a domain");
        }
        return after;
    }

    /** Or a misspelt entry would stay allowed, with no word of it. */
    private void requirePresent(JsonNode policy) {
        unwanted.forEachEntry((list, entries) -> {
            if (!entries.isArray()) {
                throw ApiException.badRequest("remove." + list + " must be a list");
            }
            if (!entries.valueStream().allMatch(entry -> holds(policy, list, entry))) {
                throw new ApiException(
                        ErrorCode.CONFLICT,
                        "remove." + list + " has an entry that the policy has not; give each as it is read back");
            }
        });
    }

    /** The first rule that matches decides, so one that reads back as an old one takes that one's place. */
    private List<Rule> rules(NetworkPolicy before) {
        List<Rule> rules = new ArrayList<>(before.rules());
        rules.removeIf(rule ->
                holds(unwanted, PolicyWire.of(rule).list(), PolicyWire.of(rule).json()));
        for (Rule rule : wanted.rules()) {
            Optional<Rule> earlier =
                    rules.stream().filter(old -> hides(old, rule)).findFirst();
            if (earlier.isEmpty()) {
                rules.add(rule);
            } else if (form(earlier.get()).equals(form(rule))) {
                rules.set(rules.indexOf(earlier.get()), rule);
            } else {
                throw new ApiException(
                        ErrorCode.CONFLICT,
                        "the rule for %s would never apply, because an earlier one for %s takes its requests; remove that one, and give all headers in one rule"
                                .formatted(rule.domain(), earlier.get().domain()));
            }
        }
        return rules;
    }

    private static boolean hides(Rule earlier, Rule later) {
        return earlier.domain().covers(later.domain())
                && (earlier.match().equals(RequestMatch.ANY) || earlier.match().equals(later.match()));
    }

    /** What is the same in a rule and in the one that replaces it. */
    private static Object form(Rule rule) {
        return rule.action() instanceof Action.Transform(List<Header> headers)
                ? List.of(
                        rule.domain(),
                        rule.match(),
                        headers.stream()
                                .map(header -> header.name().toLowerCase(Locale.ROOT))
                                .collect(Collectors.toSet()))
                : PolicyWire.of(rule);
    }

    private <T> List<T> edit(String list, List<T> before, List<T> added) {
        return Stream.concat(before.stream().filter(entry -> !isUnwanted(list, entry)), added.stream())
                .distinct()
                .toList();
    }

    private boolean isUnwanted(String list, Object entry) {
        return holds(unwanted, list, TextNode.valueOf(String.valueOf(entry)));
    }

    private static boolean holds(JsonNode policy, String list, JsonNode entry) {
        return policy.path(list).valueStream().anyMatch(entry::equals);
    }
}
