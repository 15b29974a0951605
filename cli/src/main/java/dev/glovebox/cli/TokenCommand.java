package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.server.Scope;
import dev.glovebox.server.Tokens;
import dev.glovebox.store.Secret;
import dev.glovebox.workers.Caller;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Hands each job to {@link TokenProcess}, so that root never opens files that the server can write. */
@Command(name = "token", description = "Create, list and revoke API tokens. The server need not be running.")
final class TokenCommand {

    @Command(
            name = "create",
            description = "Print a new token, and nothing else.",
            footer = {"", "Example:", "  glovebox token create --team acme --project web --expires 90d"})
    int create(
            @Mixin RecordsOptions records,
            @Mixin ConfigOption config,
            @Mixin ProjectOptions project,
            @Option(names = "--name", defaultValue = "", paramLabel = "TEXT", description = "A label for 'token list'.")
                    String label,
            @Option(
                            names = {"--expires", "--expires-in"},
                            paramLabel = "DURATION",
                            description = "Such as 12h or 90d. Default: never.")
                    @Nullable
                    Duration lifetime,
            @Option(
                            names = "--scope",
                            split = ",",
                            paramLabel = "SCOPE",
                            description =
                                    "Some of read, manage, exec, files, call, deploy, policy, secrets and operator. Default: all but operator.")
                    @Nullable
                    Set<Scope> scopes,
            @Option(
                            names = "--user",
                            paramLabel = "USER",
                            description =
                                    "It can only call workers' tools and automations, and only for this end user.")
                    @Nullable
                    String user)
            throws IOException, InterruptedException {
        if (scopes != null && scopes.isEmpty()) {
            throw new IllegalArgumentException("--scope needs at least one scope");
        }
        if (user != null && scopes != null && !scopes.equals(Set.of(Scope.CALL))) {
            throw new IllegalArgumentException("a token with --user has only the scope call");
        }

        return records.runJailed(
                TokenProcess.class,
                new TokenProcess.Create(
                        project.project(),
                        Tokens.checkLabel("--name", label),
                        user != null ? Set.of(Scope.CALL) : requireNonNullElse(scopes, Set.of()),
                        user == null ? null : Caller.checkUser(user),
                        lifetime == null ? null : lifetime.toMillis()));
    }

    @Command(
            name = "list",
            aliases = "ls",
            description = "List the tokens that were issued. The tokens themselves are not kept.")
    int list(
            @Mixin RecordsOptions records,
            @Mixin ConfigOption config,
            @Option(names = "--json", description = "Print JSON.") boolean json)
            throws IOException, InterruptedException {
        return records.existing().runJailed(TokenProcess.class, new TokenProcess.Show(json));
    }

    @Command(name = "revoke", description = "Refuse a token from the next request on.")
    int revoke(
            @Mixin RecordsOptions records,
            @Mixin ConfigOption config,
            @Parameters(paramLabel = "ID", description = "Its id in 'token list', or the token itself.") String token)
            throws IOException, InterruptedException {
        return records.existing().runJailed(TokenProcess.class, new TokenProcess.Revoke(new Secret(token)));
    }
}
