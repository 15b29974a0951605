package dev.glovebox.cli;

import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.client.SandboxOptions;
import dev.glovebox.machine.DataSize;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags of a new sandbox. */
final class SandboxFlags {
    @Option(names = "--timeout", paramLabel = "DURATION", description = "For each session, such as 30m. Default: 5m.")
    private @Nullable Duration timeout;

    @Option(names = "--vcpus", paramLabel = "N", description = "1, or an even number. Default: 2.")
    private @Nullable Integer vcpus;

    @Option(
            names = "--memory",
            paramLabel = "SIZE",
            description = "Such as 512M or 2G. Default, and at most: 2G for each vCPU.")
    private @Nullable DataSize memory;

    @Option(
            names = {"--ephemeral", "--non-persistent"},
            description = "Keep no files when it stops.")
    private boolean ephemeral;

    @Mixin
    private final VariableOptions variables = new VariableOptions();

    @Option(names = "--tag", paramLabel = "KEY=VALUE", description = "For listing and billing. Repeatable.")
    private final Map<String, String> tags = new LinkedHashMap<>();

    @Option(
            names = {"-p", "--port"},
            paramLabel = "PORT",
            split = ",",
            description = "Give it a preview URL. Repeatable.")
    private final List<Integer> ports = new ArrayList<>();

    @Option(
            names = "--mount",
            paramLabel = "DRIVE:PATH[:ro]",
            description = "Mount a drive, or with ro a frozen copy. Repeatable.")
    private final List<String> mounts = new ArrayList<>();

    @Mixin
    private final PolicyChoice policy = new PolicyChoice();

    SandboxOptions options(@Nullable String name) throws IOException {
        SandboxOptions options = new SandboxOptions();
        Optional.ofNullable(name).ifPresent(options::name);
        Optional.ofNullable(timeout).ifPresent(options::timeout);
        Optional.ofNullable(vcpus).ifPresent(options::vcpus);
        Optional.ofNullable(memory).map(DataSize::toMegabytes).ifPresent(options::memoryMegabytes);
        variables.values().forEach(options::env);
        tags.forEach(options::tag);
        policy.given().ifPresent(options::policy);
        for (String mount : mounts) {
            Matcher parts = Pattern.compile("([^:]+):(/[^:]*)(:ro)?").matcher(mount);
            if (!parts.matches()) {
                throw new IllegalArgumentException("--mount takes DRIVE:/PATH or DRIVE:/PATH:ro, not '" + mount + "'");
            }
            options.mount(parts.group(1), parts.group(2), parts.group(3) == null);
        }
        if (!ports.isEmpty()) {
            options.ports(ports);
        }
        return ephemeral ? options.persistent(false) : options;
    }

    /** The name alone is the result, so that a script can take it. */
    static void announce(Api api, RemoteSandbox sandbox) {
        System.out.println(api.json ? sandbox.info().json() : sandbox.name());
        sandbox.ports().forEach((port, url) -> Glovebox.say("port " + port + " is at " + url));
    }

    static void announce(Api api, List<RemoteSandbox> sandboxes) {
        if (api.json) {
            System.out.println(Api.object()
                    .arrayNode()
                    .addAll(sandboxes.stream()
                            .map(sandbox -> sandbox.info().json())
                            .toList()));
        } else {
            sandboxes.forEach(sandbox -> announce(api, sandbox));
        }
    }
}
