package dev.glovebox.workers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.RequestHead;
import dev.glovebox.gateway.policy.RequestTarget;
import dev.glovebox.store.Secret;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class InjectionsTest {
    @Provide
    Arbitrary<List<String>> domains() {
        return Arbitraries.of("a.test", "*.a.test", "x.a.test", "*.x.a.test", "y.x.a.test", "b.test")
                .list()
                .ofMinSize(1)
                .ofMaxSize(3)
                .uniqueElements();
    }

    @Property(seed = "1", tries = 300)
    void aSecretGoesExactlyWhereBothItsBindingAndTheManifestSay(
            @ForAll("domains") List<String> bound,
            @ForAll("domains") List<String> asked,
            @ForAll("domains") List<String> other) {
        List<Variables.Variable> secrets = List.of(
                new Variables.Variable("A", new Secret("first"), Binding.of(bound, List.of(), Map.of()), Instant.EPOCH),
                new Variables.Variable(
                        "B",
                        new Secret("second"),
                        Binding.of(other, List.of(), Map.of("X-B", Binding.MARKER)),
                        Instant.EPOCH));
        NetworkPolicy policy = NetworkPolicy.ALLOW_ALL.withRules(Injections.rules(
                secrets,
                asked.stream()
                        .map(domain ->
                                new Manifest.Credential("A", Binding.domain(domain), Map.of("X-A-Key", Binding.MARKER)))
                        .toList()));

        for (String host : List.of("a.test", "x.a.test", "z.a.test", "y.x.a.test", "z.x.a.test", "b.test", "c.test")) {
            List<String> sent =
                    policy
                            .match(new RequestHead(
                                    host, "GET", RequestTarget.parse("/").orElseThrow(), List.of()))
                            .stream()
                            .flatMap(rule -> ((Action.Transform) rule.action()).headers().stream())
                            .map(Header::value)
                            .toList();
            assertThat(sent.contains("first")).isEqualTo(covers(bound, host) && covers(asked, host));
            assertThat(sent.contains("second")).isEqualTo(covers(other, host));
        }
    }

    private static boolean covers(List<String> patterns, String host) {
        return patterns.stream()
                .anyMatch(pattern ->
                        pattern.startsWith("*") ? host.endsWith(pattern.substring(1)) : host.equals(pattern));
    }
}
