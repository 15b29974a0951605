package dev.glovebox.cli;

import dev.glovebox.store.Project;
import picocli.CommandLine.Option;

/** Names a project. */
final class ProjectOptions {

    @Option(names = "--team", required = true, paramLabel = "TEAM")
    String team = "";

    @Option(names = "--project", required = true, paramLabel = "PROJECT")
    String name = "";

    Project project() {
        if (!Project.isName(team) || !Project.isName(name)) {
            throw new IllegalArgumentException("--team and --project take 1 to 100 letters, digits, '.', '_' or '-'");
        }
        return new Project(team, name);
    }
}
