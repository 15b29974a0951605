package dev.glovebox.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.workers.WorkerSettings;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class WorkerOptionsTest {
    private static final String WITH_LOGIN = "https://:the-token@npm.test/all/";

    @Test
    void buildsGetALoginOnlyFromTheOperator() throws IOException {
        WorkerOptions options = new WorkerOptions();
        WorkerSettings ofHost = options.settings(Map.of("npm_config_registry", WITH_LOGIN));
        assertThat(ofHost.registry()).hasHost("npm.test").hasNoUserInfo();
        assertThat(ofHost.registryAuthorization()).isNull();

        options.registry = WITH_LOGIN;
        assertThat(options.settings(Map.of()).registryAuthorization())
                .satisfies(login -> assertThat(login.reveal()).isEqualTo("Bearer the-token"));
    }
}
