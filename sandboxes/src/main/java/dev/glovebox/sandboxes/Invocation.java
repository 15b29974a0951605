package dev.glovebox.sandboxes;

import dev.glovebox.machine.Image;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.Link;
import dev.glovebox.store.Base;
import dev.glovebox.store.Database;
import dev.glovebox.store.Profile;
import dev.glovebox.store.Project;
import dev.glovebox.store.SandboxSettings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A command as a guest's agent is given it. */
record Invocation(Agent.User user, String directory, boolean withStdin, List<String> line, List<String> environment) {
    /** Refuses what is beyond the limits. */
    static Invocation of(CommandRequest request, Image image, Base base, Map<String, String> ofSandbox) {
        List<String> line = Stream.concat(Stream.of(request.program()), request.arguments().stream())
                .toList();
        Checks.commandLine(line);
        Checks.environment(request.environment());
        String directory =
                request.directory().isEmpty() ? base.directory() : Checks.path(base.directory(), request.directory());
        Agent.User user = request.asRoot() ? Agent.User.ROOT : Agent.User.of(image);
        Map<String, String> variables = new TreeMap<>(Map.of(
                "PATH",
                image.path(),
                "HOME",
                request.asRoot() ? "/root" : image.home(),
                "USER",
                user.name(),
                "LOGNAME",
                user.name(),
                "SHELL",
                "/bin/bash",
                "LANG",
                "C.UTF-8",
                "PWD",
                directory));
        if (request.asRoot()) {
            variables.putAll(Map.of(
                    "SUDO_USER",
                    image.user(),
                    "SUDO_UID",
                    Integer.toString(image.uid()),
                    "SUDO_GID",
                    Integer.toString(image.gid())));
        }
        variables.putAll(GuestTrust.VARIABLES);
        Optional.ofNullable(base.profile()).map(Profile::environment).ifPresent(variables::putAll);
        variables.putAll(ofSandbox);
        variables.putAll(request.environment());
        return new Invocation(
                user,
                directory,
                request.withStdin(),
                line,
                variables.entrySet().stream()
                        .map(entry -> entry.getKey() + "=" + entry.getValue())
                        .toList());
    }

    static Map<String, String> variablesOf(Database database, Project project, SandboxSettings settings) {
        return database.environments()
                .open(project, settings.environment())
                .orElseThrow(() -> new ApiException(
                        ErrorCode.CONFLICT,
                        "the sandbox's env was deleted, or sealed under another master key; set it again"));
    }

    void start(Agent agent, Link link, String commandId) throws IOException {
        agent.start(link, commandId, user, directory, withStdin, line, environment);
    }

    /**
     * The line as it may be stored and shown. To run a command as another user, Vercel's SDKs move its variables into the
     * line, after {@code sudo … env} or {@code setpriv … env}, so their values are left out.
     */
    List<String> recordedLine() {
        if (!line.getFirst().matches("(.*/)?(sudo|setpriv)")) {
            return line;
        }
        List<String> recorded = new ArrayList<>();
        boolean afterEnv = false;
        for (String word : line) {
            int equals = afterEnv ? word.indexOf('=') : -1;
            recorded.add(equals < 0 ? word : word.substring(0, equals) + "=***");
            afterEnv = equals >= 0 || (afterEnv && word.equals("--")) || word.equals("env") || word.endsWith("/env");
        }
        return recorded;
    }

    /** As a shell would need it, and without the variables, which may be secret. */
    @Override
    public String toString() {
        return recordedLine().stream()
                .map(word -> word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
    }
}
