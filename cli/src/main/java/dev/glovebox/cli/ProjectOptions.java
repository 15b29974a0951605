package dev.glovebox.cli;

import dev.glovebox.store.Project;
import java.util.regex.Pattern;
import picocli.CommandLine.Option;

/** Names a project. */
final class ProjectOptions {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,99}");

    @Option(names = "--team", required = true, paramLabel = "TEAM")
    String team = "";

    @Option(names = "--project", required = true, paramLabel = "PROJECT")
    String name = "";

    Project project() {
        if (!NAME.matcher(team).matches() || !NAME.matcher(name).matches()) {
            throw new IllegalArgumentException("--team and --project take 1 to 100 letters, digits, '.', '_' or '-'");
        }
        return new Project(team, name);
    }
}
