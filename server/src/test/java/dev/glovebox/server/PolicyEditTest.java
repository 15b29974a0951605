package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import java.io.ByteArrayInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyEditTest {
    private static final NetworkPolicy BROKERING = PolicyFields.parse("""
        {"allowedDomains": ["a.test"], "allowedCIDRs": ["203.0.113.0/24"], "injectionRules": [
          {"domain": "b.test", "match": {"method": ["GET"]}, "headers": {"X-Key": "first"}},
          {"domain": "b.test", "headers": {"X-Key": "second"}}]}""");

    @Test
    void addingAndRemovingKeepsTheSecrets() {
        NetworkPolicy after = edit(BROKERING, """
            {"add": {"allowedDomains": ["C.test", "b.test"], "allowedCIDRs": ["203.0.113.0/24"]}, "remove": {"allowedDomains": ["a.test"]}}""");

        assertThat(after.domains()).map(Object::toString).containsExactly("b.test", "C.test");
        assertThat(after.allowedRanges()).hasSize(1);
        assertThat(after.rules()).isEqualTo(BROKERING.rules());
    }

    @Test
    void aNewKeyTakesThePlaceOfTheOld() {
        NetworkPolicy after = edit(BROKERING, """
            {"add": {"injectionRules": [{"domain": "b.test", "match": {"method": ["GET"]}, "headers": {"x-key": "new"}}]}}""");

        assertThat(after.injectedFor("b.test")).map(Header::value).containsExactly("new", "second");
    }

    @Test
    void removingAllThatIsReadBackLeavesDenyAll() {
        assertThat(edit(BROKERING, "{\"remove\": " + PolicyWire.of(BROKERING).without("mode") + "}"))
                .isEqualTo(NetworkPolicy.DENY_ALL);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        {"remove": {"allowedDomains": ["b.test"]}} | b.test has rules
        {"remove": {"allowedDomains": ["z.test"]}} | an entry that the policy has not
        {"remove": {"allowedDomains": "a.test"}}   | must be a list
        {"remove": {"allow": ["a.test"]}}          | remove.allow is not supported
        {"add": {"mode": "allow-all"}}             | add.mode is not supported
        {"add": {"injectionRules": [{"domain": "b.test", "headers": {"X-Other": "third"}}]}} | would never apply
        """)
    void whatWouldNotDoAsItSaysIsRefused(String json, String reason) {
        assertThatThrownBy(() -> edit(BROKERING, json)).hasMessageContaining(reason);
    }

    @Test
    void allowAllIsNotNarrowedByAnAddition() {
        assertThatThrownBy(() -> edit(NetworkPolicy.ALLOW_ALL, "{\"add\": {\"allow\": [\"a.test\"]}}"))
                .hasMessageContaining("allow-all");
    }

    @Test
    void allowingOneAddressDoesNotOpenEveryName() {
        assertThatThrownBy(() -> edit(NetworkPolicy.DENY_ALL, "{\"add\": {\"allowedCIDRs\": [\"203.0.113.1/32\"]}}"))
                .hasMessageContaining("every name would resolve");
    }

    private static NetworkPolicy edit(NetworkPolicy before, String json) {
        return PolicyEdit.read(Fields.parse(new ByteArrayInputStream(json.getBytes(UTF_8))))
                .apply(before);
    }
}
