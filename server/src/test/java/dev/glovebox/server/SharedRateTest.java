package dev.glovebox.server;

class SharedRateTest {
private static final Project PROJECT = new Project("team", "busy");

private Instant now = Instant.EPOCH;

@Test
void nodesTogetherNeverPassThePlansRateAndLeaveLittleOfItUnused(@TempDir Path directory) throws IOException {
try (Database database = Database.open(directory)) {
List<SharedRate> nodes = Stream.generate(() -> new SharedRate(database.requestCounts(), () -> now)).limit(3).toList();
Plan plan = new Plan("test", Map.of(Plan.Limit.REQUESTS_PER_MINUTE, 1000L));
Random random = new Random(1);
for (int minute = 0; minute < 2; minute++, now = now.plusSeconds(60)) {
assertThat(random.ints(1500, 0, nodes.size()).filter(node -> admits(nodes.get(node), plan)).count()).isBetween(980L, 1000L);
} } }

private static boolean admits(SharedRate node, Plan plan) {
try { node.admit(PROJECT, plan); return true; } catch (ApiException e) {
assertThat(e.code()).isEqualTo(ErrorCode.RATE_LIMITED); return false; }
}
}
