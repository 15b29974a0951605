package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class SecretsTest {
    @RegisterExtension
    static final TestServer SERVER = new TestServer();

    private final Api api = SERVER.api();

    @Test
    void variablesFollowForksUpdatesAndResumesAndAreInNoFileOfTheServer() {
        Box box = api.create(Map.of("name", "a", "env", Map.of("PASSWORD", "first-hunter2")));
        String print = "echo ${PASSWORD%-*}";
        assertThat(box.sh(print).succeeded()).isEqualTo("first\n");
        box.stop();
        Box fork = box.fork();
        api.send("PATCH", "/v2/sandboxes/a", Map.of("env", Map.of("PASSWORD", "second-hunter2"))).ok();
        api.send("PATCH", "/v2/sandboxes/a", Map.of("tags", Map.of("other", "change"))).ok();
        Box resumed = box.resume();
        assertThat(resumed.sh(print).succeeded()).isEqualTo("second\n");
        resumed.sh("true", Map.of("env", Map.of("KEY", "third-hunter2"))).succeeded();

        assertThat(new Shell().in(SERVER.data()).bash("grep -rla hunter2 server || true").succeeded()).isEmpty();
        api.send("PATCH", "/v2/sandboxes/a", Map.of("env", Map.of())).ok();
        assertThat(resumed.sh(print).succeeded()).isEqualTo("\n");
        api.delete("/v2/sandboxes/a").ok();
        assertThat(fork.sh(print).succeeded()).isEqualTo("first\n");
    }
}
