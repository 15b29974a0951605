package dev.glovebox.sandboxes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.store.Database;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Project;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PoliciesTest {
    private static final Project PROJECT = new Project("team", "project");

    @TempDir
    Path directory;

    @Test
    void theFirstStoredFormatOpensWhole() throws IOException {
        String stored = """
                {"defaultPolicy":{"mode":"CUSTOM","domains":["a.test"],"allowedRanges":["10.0.0.0/8"],"deniedRanges":[],"rules":[\
                {"domain":"a.test","match":{"path":{"kind":"REGEX","text":"^/","anyCase":false},"methods":["GET"],"query":[],\
                "headers":[{"key":{"kind":"EXACT","text":"A","anyCase":true},"value":null}]},\
                "action":{"@type":"Transform","headers":[{"name":"Key","value":"hidden"}]}},\
                {"domain":"a.test","match":{"path":null,"methods":[],"query":[],"headers":[]},"action":{"@type":"Forward","url":"https://b.test"}},\
                {"domain":"a.test","match":{"path":null,"methods":[],"query":[],"headers":[]},"action":{"@type":"Respond","status":200,"headers":[],"body":"x"}}]},\
                "ceiling":{"mode":"ALLOW_ALL","domains":[],"allowedRanges":[],"deniedRanges":[],"rules":[]},"openedRanges":["10.0.0.0/8"]}""";
        try (Database database = Database.open(directory)) {
            MasterKey key = MasterKey.in(directory);
            Policies policies = new Policies(database, key);
            database.sealed().setProjectNetwork(PROJECT, key.seal("network team/project", stored));
            policies.set(PROJECT, policies.of(PROJECT));
            assertThat(key.open(
                            "network team/project",
                            database.sealed().projectNetwork(PROJECT).orElseThrow()))
                    .contains(stored);
        }
    }

    @Test
    void settingsUnderAnotherKeyOrOfAnotherProjectAllowNothing(@TempDir Path elsewhere) throws IOException {
        try (Database database = Database.open(directory)) {
            Policies policies = new Policies(database, MasterKey.in(directory));
            Project other = new Project("team", "other");
            policies.set(PROJECT, ProjectNetwork.UNSET);
            database.sealed()
                    .setProjectNetwork(
                            other, database.sealed().projectNetwork(PROJECT).orElseThrow());
            assertThat(List.of(
                            policies.of(PROJECT),
                            policies.of(other),
                            new Policies(database, MasterKey.in(elsewhere)).of(PROJECT)))
                    .extracting(ProjectNetwork::ceiling)
                    .containsExactly(NetworkPolicy.ALLOW_ALL, NetworkPolicy.DENY_ALL, NetworkPolicy.DENY_ALL);
        }
    }
}
