package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.Permissions;
import dev.glovebox.gateway.policy.Verdict;
import java.net.Inet4Address;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides, from the policy, the project's ceiling and the private ranges together. */
record Firewall(Permissions permissions, PrivateRanges privateRanges) {
    static final Verdict NEEDS_BROKERING = Verdict.deny("rules for this domain, which need HTTP over TLS");

    static final Verdict SERVICE = Verdict.allow("the operator's service");

    NetworkPolicy policy() {
        return permissions.policy();
    }

    Verdict lookUp(String name) {
        return policy().isService(name)
                ? SERVICE
                : withinCeiling(policy().lookUp(name), permissions.ceiling().lookUp(name));
    }

    /** For the name in a forwarding rule. */
    Verdict ceilingOnLookUp(String name) {
        return withinCeiling(Verdict.allow("forwardURL"), permissions.ceiling().lookUp(name));
    }

    /** With the parameters of {@link NetworkPolicy#connect}. */
    Verdict connect(@Nullable String name, @Nullable Inet4Address address) {
        return Optional.ofNullable(address)
                .flatMap(this::denial)
                .orElseGet(() -> withinCeiling(
                        policy().connect(name, address), permissions.ceiling().connect(name, address)));
    }

    /** For the target of a forwarding rule, which the policy allows by naming it. */
    Verdict forward(@Nullable String name, @Nullable Inet4Address address) {
        NetworkPolicy onlyDenials =
                NetworkPolicy.custom(List.of(DomainPattern.parse("*")), List.of(), policy().deniedRanges(), List.of());
        return new Firewall(
                        new Permissions(onlyDenials, permissions.ceiling(), permissions.openedRanges()), privateRanges)
                .connect(name, address);
    }

    /** Present if no name can make the address reachable. */
    Optional<Verdict> denial(Inet4Address address) {
        return privateRanges
                .denial(address, permissions.openedRanges())
                .or(() -> policy().denial(address))
                .or(() -> permissions.ceiling().denial(address).map(Firewall::ofCeiling));
    }

    /** Whether a connection that its address does not allow could yet be allowed for the name that it gives. */
    boolean allowsByName() {
        return !policy().domains().isEmpty()
                || !policy().rules().isEmpty()
                || (policy().mode() != NetworkPolicy.Mode.DENY_ALL
                        && !permissions.ceiling().domains().isEmpty());
    }

    boolean hasRules(@Nullable String name) {
        return name != null && policy().rulesFor(name).findAny().isPresent();
    }

    /** Whether rules could apply to traffic for the address. An allowed subnet is exempt from them. */
    boolean inspects(@Nullable Inet4Address address) {
        return !policy().rules().isEmpty()
                && (address == null
                        || Cidr.containing(policy().allowedRanges(), address).isEmpty());
    }

    private static Verdict withinCeiling(Verdict own, Verdict ceiling) {
        return own.allowed() && !ceiling.allowed() ? ofCeiling(ceiling) : own;
    }

    private static Verdict ofCeiling(Verdict denial) {
        return Verdict.deny("project ceiling: " + denial.rule());
    }
}
