package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;

/**
 * Runs one file of the network tests. Each gets a network namespace with no uplink, in which it starts its hosts and a
 * server, and drives that with the published SDK.
 */
final class NetworkLab {
    private NetworkLab() {}

    static void run(String name, String isolation) {
        Set<String> before = Traces.onHost();
        runAmongOthers(name, isolation);
        Traces.assertNothingAddedSince(before);
    }

    /** Its caller checks that nothing is left on the host. */
    static void runAmongOthers(String name, String isolation) {
        runFile("network/" + name, new Shell().with("GLOVEBOX_ISOLATION", isolation).with("GLOVEBOX_POOL", "1"));
}

static void runFile(String path, Shell shell) {
String report = shell.run(
                        "unshare",
                        "--net",
                        "node",
                        "--test-reporter=tap",
                        "--test-timeout=240000",
                        "acceptance/src/test/node/" + path + ".test.ts")
                .succeeded();
        assertThat(report).contains("# fail 0", "# cancelled 0", "# skipped 0").doesNotContain("# pass 0");
    }
}
