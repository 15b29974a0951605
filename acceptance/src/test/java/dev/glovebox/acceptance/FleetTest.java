package dev.glovebox.acceptance;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

/** The short form of {@code scripts/test-fleet}. */
@Tag("slow")
class FleetTest {
@Test
void aMigratedServersWorkGoesOnAcrossThreeNodesOfWhichOneIsCutOff() {
assumeTrue(Files.isExecutable(Path.of("../.build/seaweedfs/bin/weed")), "a fleet needs SeaweedFS, which scripts/test gets with micromamba");
Set<String> before = Traces.onHost();
NetworkLab.runFile("fleet/fleet", new Shell().with("GLOVEBOX_ISOLATION", "gvisor").with("FLEET_TEST", "short"));
Traces.assertNothingAddedSince(before);
}
}
