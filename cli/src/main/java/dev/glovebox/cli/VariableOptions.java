package dev.glovebox.cli;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Option;

/** The flag that sets variables in a sandbox. */
final class VariableOptions {
    @Option(
            names = {"-e", "--env"},
            paramLabel = "NAME[=VALUE]",
            description = "Set a variable; with no value, pass on yours. Repeatable.")
    private final List<String> variables = new ArrayList<>();

    Map<String, String> values() {
        Map<String, String> environment = new LinkedHashMap<>();
        for (String variable : variables) {
            int equals = variable.indexOf('=');
            String value = equals < 0 ? System.getenv(variable) : variable.substring(equals + 1);
            if (value == null) {
                throw new IllegalArgumentException("--env " + variable + " has no value, and no such variable is set");
            }
            environment.put(equals < 0 ? variable : variable.substring(0, equals), value);
        }
        return environment;
    }
}
