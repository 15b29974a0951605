package dev.glovebox.gateway.policy;

import java.net.Inet4Address;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a sandbox may reach. It is stored as JSON, so the names here and in the types that it holds are part of the
 * database's format.
 *
 * @param domains what may be reached; a rule for any other domain does nothing, unless it leads to a service
 */
public record NetworkPolicy(
        Mode mode, List<DomainPattern> domains, List<Cidr> allowedRanges, List<Cidr> deniedRanges, List<Rule> rules) {
    public enum Mode {
        ALLOW_ALL,
        DENY_ALL,
        CUSTOM
    }

    public static final NetworkPolicy ALLOW_ALL =
            new NetworkPolicy(Mode.ALLOW_ALL, List.of(), List.of(), List.of(), List.of());
    public static final NetworkPolicy DENY_ALL =
            new NetworkPolicy(Mode.DENY_ALL, List.of(), List.of(), List.of(), List.of());

    public static final int MAX_ENTRIES = 1024;
    public static final int MAX_RULES = 256;
    public static final int MAX_MATCHING_COST = 8192;
    private static final int MAX_HEADER_VALUES = 128;
    private static final int BYTES_PER_STEP = 160;

    public NetworkPolicy {
        require(domains.size() <= MAX_ENTRIES, MAX_ENTRIES + " domains");
        require(allowedRanges.size() + deniedRanges.size() <= MAX_ENTRIES, MAX_ENTRIES + " subnets");
        require(rules.size() <= MAX_RULES, MAX_RULES + " rules");
        require(
                matchingCost(rules) <= MAX_MATCHING_COST,
                MAX_MATCHING_COST + " matchers and steps of regular expressions");
        require(
                injected(rules.stream()).count() <= MAX_HEADER_VALUES,
                MAX_HEADER_VALUES + " different headers in transforms");
    }

    /** What its matchers take once they are compiled and have run, however short their text is. */
    public long matcherBytes() {
        return (long) BYTES_PER_STEP * matchingCost(rules);
    }

    private static int matchingCost(List<Rule> rules) {
        return rules.stream().mapToInt(rule -> rule.match().cost()).sum();
    }

    /** One that names nothing at all is deny-all. */
    public static NetworkPolicy custom(
            List<DomainPattern> domains, List<Cidr> allowed, List<Cidr> denied, List<Rule> rules) {
        List<DomainPattern> all = Stream.concat(domains.stream(), rules.stream().map(Rule::domain))
                .distinct()
                .toList();
        return all.isEmpty() && allowed.isEmpty() && denied.isEmpty()
                ? DENY_ALL
                : new NetworkPolicy(Mode.CUSTOM, all, allowed, denied, rules);
    }

    /** With more rules after its own. They make nothing reachable. */
    public NetworkPolicy withRules(List<Rule> more) {
        if (more.isEmpty() || mode == Mode.DENY_ALL) {
            return this;
        }
        return new NetworkPolicy(
                Mode.CUSTOM,
                mode == Mode.ALLOW_ALL ? List.of(DomainPattern.parse("*")) : domains,
                allowedRanges,
                deniedRanges,
                Stream.concat(rules.stream(), more.stream()).toList());
    }

    /** Whether the name stands for a service of the operator's. */
    public boolean isService(String name) {
        return rulesFor(name).anyMatch(rule -> rule.action() instanceof Action.Service);
    }

    public Verdict lookUp(String name) {
        return resolvesEveryName() ? Verdict.allow("subnets.allow, with no domains") : byDomain(name);
    }

    /** As Vercel's does when it has subnets alone. */
    public boolean resolvesEveryName() {
        return domains.isEmpty() && !allowedRanges.isEmpty();
    }

    /**
     * @param name null unless the address is known to be this name's
     * @param address null if only the upstream proxy will learn it
     */
    public Verdict connect(@Nullable String name, @Nullable Inet4Address address) {
        if (address == null) {
            return deniedRanges.isEmpty()
                    ? byDomain(name)
                    : Verdict.deny("subnets.deny, which cannot be checked without an address");
        }
        return denial(address)
                .or(() -> Cidr.containing(allowedRanges, address).map(range -> Verdict.allow("subnets.allow " + range)))
                .orElseGet(() -> byDomain(name));
    }

    /** Present if no name can make the address reachable. */
    public Optional<Verdict> denial(Inet4Address address) {
        return Cidr.containing(deniedRanges, address).map(range -> Verdict.deny("subnets.deny " + range));
    }

    public Stream<Rule> rulesFor(String name) {
        List<String> labels = HostNames.labels(name);
        return rules.stream().filter(rule -> rule.domain().matches(labels));
    }

    /** The headers that any request to the name could be given. */
    public List<Header> injectedFor(String name) {
        return injected(rulesFor(name)).toList();
    }

    /**
     * The first rule that matches.
     *
     * @throws IllegalArgumentException if that depends on how the upstream reads the path
     */
    public Optional<Rule> match(RequestHead request) {
        RequestTarget target = request.target();
        for (Rule rule : rulesFor(request.host()).toList()) {
            TextMatch path = rule.match().path();
            if (rule.match().matchesAllButPath(request)) {
                boolean matches = path == null || path.test(target.path());
                // A pattern that spells out an escape or a parameter is about the path as it is written.
                boolean differs = path != null
                        && !path.text().matches("(?s).*(%|;|//).*")
                        && path.test(target.loosePath()) != matches;
                if (differs
                        || (target.hidesDotSegment() && (path != null || rule.action() instanceof Action.Forward))) {
                    throw new IllegalArgumentException("the path can be read in more than one way");
                }
                if (matches) {
                    return Optional.of(rule);
                }
            }
        }
        return Optional.empty();
    }

    /** The first thing that this asks for and the ceiling does not give. */
    public Optional<String> beyond(NetworkPolicy ceiling) {
        if (ceiling.isOpen()) {
            return Optional.empty();
        }
        if (mode == Mode.ALLOW_ALL) {
            return Optional.of("allow-all");
        }
        return Stream.concat(
                        domains.stream()
                                .filter(domain -> ceiling.allowedRanges.isEmpty() || !ceiling.domains.isEmpty())
                                .filter(domain -> ceiling.domains.stream().noneMatch(most -> most.covers(domain))),
                        allowedRanges.stream()
                                .filter(range -> ceiling.allowedRanges.stream().noneMatch(most -> most.covers(range))))
                .map(Object::toString)
                .findFirst();
    }

    /** Whether it lets through every name, and traffic that has none. */
    private boolean isOpen() {
        return mode == Mode.ALLOW_ALL || domains.stream().anyMatch(DomainPattern::matchesEverything);
    }

    private Verdict byDomain(@Nullable String name) {
        if (mode != Mode.CUSTOM) {
            return mode == Mode.ALLOW_ALL ? Verdict.allow("allow-all") : Verdict.deny("deny-all");
        }
        List<String> labels = name == null ? List.of() : HostNames.labels(name);
        return domains.stream()
                .filter(domain -> domain.matchesEverything() || domain.matches(labels))
                .findFirst()
                .map(domain -> Verdict.allow("allow " + domain))
                .orElseGet(() -> Verdict.deny(name == null ? "no allowed subnet" : "no allowed domain"));
    }

    private static Stream<Header> injected(Stream<Rule> rules) {
        return rules.flatMap(rule -> switch (rule.action()) {
                    case Action.Transform transform -> transform.headers().stream();
                    case Action.Service service -> service.headers().stream();
                    case Action.Forward _, Action.Respond _ -> Stream.empty();
                })
                .distinct();
    }

    private static void require(boolean condition, String limit) {
        if (!condition) {
            throw new IllegalArgumentException("a policy may have at most " + limit);
        }
    }
}
