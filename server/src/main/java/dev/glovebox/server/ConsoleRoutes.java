package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.machine.Isolation;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.Project;
import dev.glovebox.store.Token;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What the console needs beside the API: signing in, and downloads that the browser itself saves. */
final class ConsoleRoutes {
    static final String API = ConsolePages.ROOT + "/api";

    private static final String DOWNLOAD = "download v1";
    private static final int MAX_SIGN_IN_BYTES = 16 * 1024;

    private final Sandboxes sandboxes;
    private final Tokens tokens;
    private final ConsolePasses passes;
    private final ConsoleSettings settings;
    private final Supplier<URI> base;

    ConsoleRoutes(Sandboxes sandboxes, Tokens tokens, ConsoleSettings settings, Supplier<URI> base) {
        this.sandboxes = sandboxes;
        this.tokens = tokens;
        this.passes = tokens.console();
        this.settings = settings;
        this.base = base;
    }

    void register(Router router) {
        router.admitConsole();
        ConsolePages.register(router);
        router.addOpenForConsole(HandlerType.POST, API + "/sign-in", this::signIn);
        router.addOpenForConsole(HandlerType.POST, API + "/sign-out", context -> {
            passes.signOut(context, usesTls());
            reply(context, Wire.object());
        });
        router.addOpenForConsole(HandlerType.GET, API + "/me", this::describe);
        router.addForConsole(
                HandlerType.POST, API + "/download", passes::token, Set.of(Scope.FILES), this::offerDownload);
        router.addForConsole(HandlerType.GET, API + "/download", this::downloader, Set.of(Scope.FILES), this::download);
        new ConsoleOperatorRoutes(tokens, settings.database(), settings.clock()).register(router);
    }

    private void signIn(Context context) throws IOException {
        var _ = ConsolePasses.half(context);
        if (Router.bodyBytes(context) > MAX_SIGN_IN_BYTES) {
            throw new ApiException(ErrorCode.TOO_LARGE, "that is too long for a token");
        }
        reply(
                context,
                Wire.object()
                        .put(
                                "half",
                                passes.signIn(
                                        context, Fields.parse(context.req().getInputStream()), usesTls())));
    }

    private void describe(Context context) {
        Token token = passes.visitor(context).token();
        ObjectNode json = Wire.object()
                .put("operator", token == null)
                .put("version", settings.version())
                .put("url", base.get().toString());
        json.putObject("isolation")
                .put("name", settings.isolation().label())
                .put("boundary", settings.isolation().boundary())
                .put("trusted", settings.isolation() != Isolation.QEMU_EMULATED);
        ArrayNode projects = json.putArray("projects");
        (token == null ? settings.database().tokens().projects() : List.of(token.project()))
                .forEach(project -> projects.add(project.team() + "/" + project.name()));
        ArrayNode scopes = json.putArray("scopes");
        Stream.of(Scope.values())
                .filter(scope -> token == null || scope.isHeldBy(token))
                .forEach(scope -> scopes.add(scope.label()));
        reply(context, json);
    }

    /** A link cannot carry a header, so the ticket carries that half, sealed. It is of no use without the cookie. */
    private void offerDownload(Call call) throws IOException {
        Fields body = call.body().allowOnly(List.of("session", "path"));
        Sandboxes.View view = sandboxes.session(call.project(), body.requiredText("session"));
        String ticket = String.join(
                " ",
                call.header(ConsolePasses.HEADER).orElseThrow(),
                call.project().team(),
                call.project().name(),
                view.session().id(),
                body.requiredText("path"));
        // So that a refusal comes here, where the page can show it.
        sandboxes.files(view).read("", body.requiredText("path")).close();
        call.reply(Wire.object()
                .put(
                        "url",
                        API + "/download?ticket="
                                + tokens.seal(DOWNLOAD, ticket).reveal()));
    }

    private Token downloader(Context context) {
        List<String> ticket = ticket(requireNonNullElse(context.queryParam("ticket"), ""));
        return passes.visitor(context, ticket.get(0)).in(new Project(ticket.get(1), ticket.get(2)));
    }

    private void download(Call call) throws IOException {
        List<String> ticket = ticket(call.query("ticket").orElse(""));
        String path = ticket.get(4);
        try (InputStream content = sandboxes
                .files(sandboxes.session(call.project(), ticket.get(3)))
                .read("", path)) {
            content.transferTo(call.attachment(path.substring(path.lastIndexOf('/') + 1)));
        }
    }

    private List<String> ticket(String sealed) {
        return List.of(tokens.open(DOWNLOAD, sealed)
                .orElseThrow(() -> new ApiException(ErrorCode.UNAUTHORIZED, "this download has expired"))
                .split(" ", 5));
    }

    private boolean usesTls() {
        return base.get().getScheme().equals("https");
    }

    private static void reply(Context context, JsonNode json) {
        context.contentType("application/json").result(json.toString().getBytes(UTF_8));
    }
}
