package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.server.PolicyFields;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Hands each job to {@link ProjectProcess}, so that root never opens files that the server can write. */
@Command(
        name = "project",
        description =
                "Set a project's plan, its default network policy, its ceiling and its private ranges. A running server follows within seconds.")
final class ProjectCommand {
    private static final String NONE = "none";

    @Command(
            name = "set",
            description = "Change the settings that are given, and keep the others.",
            footer = {
                "",
                "A POLICY is allow-all, deny-all, none, or a JSON file in any form that the API takes.",
                "",
                "Examples:",
                "  glovebox project set --team acme --project web --plan hobby --limit sandboxes=20",
                "  glovebox project set --team acme --project web --default-policy deny-all --ceiling ceiling.json"
            })
    int set(
            @Mixin RecordsOptions records,
            @Mixin ConfigOption config,
            @Mixin ProjectOptions project,
            @Mixin PlanOptions plan,
            @Option(
                            names = "--default-policy",
                            paramLabel = "POLICY",
                            description = "For sandboxes that are created without one.")
                    @Nullable
                    String defaultPolicy,
            @Option(
                            names = "--ceiling",
                            paramLabel = "POLICY",
                            description = "The most that any of its sandboxes may reach.")
                    @Nullable
                    String ceiling,
            @Option(
                            names = "--allow-private",
                            paramLabel = "CIDR",
                            split = Settings.LIST,
                            splitSynopsisLabel = ",",
                            description = "The private ranges that are open to it, or none. Repeatable.")
                    @Nullable
                    List<String> opened)
            throws IOException, InterruptedException {
        if (defaultPolicy == null && ceiling == null && opened == null && !plan.isGiven()) {
            throw new IllegalArgumentException("give --plan, --limit, --default-policy, --ceiling or --allow-private");
        }
        return records.runJailed(
                ProjectProcess.class,
                new ProjectProcess.Change(
                        project.project(),
                        plan.change(),
                        defaultPolicy != null,
                        defaultPolicy == null ? null : policy("--default-policy", defaultPolicy),
                        ceiling == null
                                ? null
                                : requireNonNullElse(policy("--ceiling", ceiling), NetworkPolicy.ALLOW_ALL),
                        opened == null
                                ? null
                                : opened.equals(List.of(NONE))
                                        ? List.of()
                                        : opened.stream().map(Cidr::parse).toList()));
    }

    @Command(name = "list", aliases = "ls", description = "List the projects that have settings.")
    int list(
            @Mixin RecordsOptions records,
            @Mixin ConfigOption config,
            @Option(names = "--json", description = "Print JSON.") boolean json)
            throws IOException, InterruptedException {
        return records.existing().runJailed(ProjectProcess.class, new ProjectProcess.Show(json));
    }

    private static @Nullable NetworkPolicy policy(String flag, String given) throws IOException {
        try {
            return switch (given.toLowerCase(Locale.ROOT)) {
                case NONE -> null;
                case "allow-all" -> NetworkPolicy.ALLOW_ALL;
                case "deny-all" -> NetworkPolicy.DENY_ALL;
                default -> PolicyFields.parse(TextFiles.read(Path.of(given)));
            };
        } catch (IllegalArgumentException e) {
            throw new IOException(flag + " " + given + ": " + e.getMessage(), e);
        }
    }
}
