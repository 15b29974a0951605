package dev.glovebox.cli;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.server.Scope;
import dev.glovebox.server.Tokens;
import dev.glovebox.store.Database;
import dev.glovebox.store.Project;
import dev.glovebox.store.Records;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Token;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The unprivileged half of {@code glovebox token} and {@code glovebox console}. */
public final class TokenProcess {
    @JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
    @JsonSubTypes({
        @JsonSubTypes.Type(Create.class),
        @JsonSubTypes.Type(Show.class),
        @JsonSubTypes.Type(Revoke.class),
        @JsonSubTypes.Type(SignIn.class)
    })
    sealed interface Task {}

    record Create(
            Project project,
            String label,
            Set<Scope> scopes,
            @Nullable String user,
            @Nullable Long lifetimeMillis) implements Task {}

    record Show(boolean json) implements Task {}

    record Revoke(Secret tokenOrId) implements Task {}

    /** @param serverUrl null for the one that the server noted */
    record SignIn(@Nullable String serverUrl, boolean signOutAll) implements Task {}

    private TokenProcess() {}

    public static void main(String[] arguments) throws IOException {
        Path directory = Path.of(Unprivileged.DATA);
        InstantSource clock = InstantSource.system();
        RecordsOptions.Job job = RecordsOptions.Job.read();
        try (Records records = job.open()) {
            Database database = records.database();
            Tokens tokens = new Tokens(database, records.key(), clock);
            switch (job.task(Task.class)) {
                case Create create -> {
                    Duration lifetime =
                            create.lifetimeMillis() == null ? null : Duration.ofMillis(create.lifetimeMillis());
                    System.out.println(
                            tokens.issue(create.project(), create.label(), create.scopes(), lifetime, create.user())
                                    .reveal());
                }
                case Show show ->
                    Table.print(
                            database.tokens().all().stream()
                                    .map(token -> row(token, clock.instant()))
                                    .toList(),
                            show.json(),
                            "no tokens yet");
                case SignIn(String serverUrl, boolean signOutAll) -> {
                    if (signOutAll) {
                        tokens.console().signOutAll();
                    }
                    System.out.println(tokens.console()
                            .link(serverUrl != null ? serverUrl : ServerProcess.notedUrl(directory))
                            .reveal());
                }
                case Revoke(Secret given) -> {
                    String id = tokens.signedId(given.reveal()).orElse(given.reveal());
                    if (!database.tokens().revoke(id, clock.instant())) {
                        throw new IOException("there is no such token; 'glovebox token list' shows their ids");
                    }
                    Glovebox.say("revoked " + id);
                }
            }
        } catch (IOException | RuntimeException e) {
            Glovebox.say(Glovebox.describe(e));
            System.exit(1);
        }
    }

    private static ObjectNode row(Token token, Instant now) {
        Instant expiry = token.expiresAt();
        ObjectNode row = JsonNodeFactory.instance
                .objectNode()
                .put("id", token.id())
                .put("team", token.project().team())
                .put("project", token.project().name());
        (token.scopes().isEmpty() ? List.of("all") : token.scopes()).forEach(row.putArray("scopes")::add);
        return row.put("status", token.status(now))
                .put(
                        "created",
                        token.createdAt().truncatedTo(ChronoUnit.SECONDS).toString())
                .put(
                        "expires",
                        expiry == null
                                ? null
                                : expiry.truncatedTo(ChronoUnit.SECONDS).toString())
                .put("name", token.label())
                .put("user", token.user());
    }
}
