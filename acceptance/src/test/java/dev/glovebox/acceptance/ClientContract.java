package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import org.junit.jupiter.api.Test;

interface ClientContract extends OnDriver {
    @Test
    default void thePublishedSdkWritesRunsAndReadsBackAProject() {
        JsonNode report = Api.parse(server().shell()
                .bash("eval \"$(\"$GLOVEBOX\" env)\"; node acceptance/src/test/node/project.ts")
                .succeeded());
        assertThat(report.path("node").asText()).isEqualTo("{\"sum\":15,\"major\":24}");
        assertThat(report.path("python").asText()).isEqualTo("3.13 225 €");
        assertThat(report.path("kernel").asText().endsWith("-cloud-amd64"))
                .as(report.toString())
                .isEqualTo(isMicroVm());
    }
}
