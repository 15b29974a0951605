package dev.glovebox.acceptance;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What does not depend on the driver, on gVisor. */
@Tag("slow")
class NetworkTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "firewall",
                "broker",
                "previews",
                "commands",
                "workers",
                "agents",
                "syncs",
                "sdks",
                "clis",
                "accounts"
            })
    void passes(String name) {
        NetworkLab.run(name, "gvisor");
    }
}
