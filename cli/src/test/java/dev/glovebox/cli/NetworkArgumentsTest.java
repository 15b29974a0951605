package dev.glovebox.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.sandboxes.Policies;
import dev.glovebox.server.PolicyFields;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class NetworkArgumentsTest {
    @Test
    void theFlagsOfRunMakeOnePolicy() {
        NetworkPolicy policy = PolicyFields.parse(policy(
                "--allow",
                "a.test,10.0.0.0/8",
                "--inject",
                "B.test:Authorization=Bearer ${KEY}",
                "--inject",
                "b.test:X-Key=$KEY"));
        assertThat(Policies.describe(policy))
                .isEqualTo("allow b.test, a.test; subnets.allow 10.0.0.0/8; rules for b.test");
        assertThat(policy.injectedFor("b.test"))
                .containsExactly(new Header("Authorization", "Bearer $1\\x"), new Header("X-Key", "$1\\x"));
        assertThat(PolicyFields.parse(policy())).isEqualTo(NetworkPolicy.DENY_ALL);
    }

    @Test
    void aSecretThatTheShellExpandedIsRefusedWithoutBeingRepeated() {
        assertThatThrownBy(() -> policy("--inject", "a.test:Key=expanded"))
                .hasMessageContaining("single quotes")
                .hasMessageNotContaining("expanded");
        assertThatThrownBy(() -> policy("--inject", "a.test:Key=$UNSET")).hasMessageContaining("UNSET");
    }

    @Test
    void aRepeatableSettingMayHaveSeveralLinesAndAProjectDoesNotInheritIt(@TempDir Path directory) throws IOException {
        String file = Files.writeString(
                        directory.resolve("settings"),
                        "allow-private = 10.0.0.0/8, 10.1.0.0/16\nallow-private = 172.16.0.0/12\n")
                .toString();
        Function<String[], Object> ranges = line -> {
            List<CommandLine> commands = Glovebox.commandLine().parseArgs(line).asCommandLineList();
            return commands.getLast()
                    .getCommandSpec()
                    .findOption("--allow-private")
                    .getValue();
        };
        assertThat(ranges.apply(new String[] {"serve", "--config", file}))
                .hasToString("[10.0.0.0/8, 10.1.0.0/16, 172.16.0.0/12]");
        assertThat(ranges.apply(new String[] {"project", "set", "--team", "t", "--project", "p", "--config", file}))
                .isNull();
    }

    private static String policy(String... arguments) {
        return CommandLine.populateCommand(new PolicyOptions(), arguments).json(Map.of("KEY", "$1\\x"));
    }
}
