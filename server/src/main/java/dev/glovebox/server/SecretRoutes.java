package dev.glovebox.server;

import static io.javalin.http.HandlerType.DELETE;
import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.POST;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.workers.Binding;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Deployment;
import dev.glovebox.workers.Variables;
import dev.glovebox.workers.Workers;
import io.javalin.http.Context;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Variables, secrets and OAuth connections. No route returns a value. */
final class SecretRoutes {
    private static final String CALLBACK = "/v1/oauth/callback";
    private static final String OAUTH = WorkerRoutes.WORKER + "/oauth";

    private final Workers workers;
    private final Supplier<URI> base;

    SecretRoutes(Workers workers, Supplier<URI> base) {
        this.workers = workers;
        this.base = base;
    }

    void register(Router router) {
        registerVariables(router, WorkerRoutes.WORKER + "/env", call -> call.path("name"));
        registerVariables(router, "/v1/secrets", _ -> null);
        router.add(GET, OAUTH, Set.of(Scope.READ, Scope.SECRETS), this::listConnections);
        router.add(POST, OAUTH + "/{key}/start", Scope.SECRETS, this::start);
        router.add(DELETE, OAUTH + "/{key}", Scope.SECRETS, call -> {
            workers.grants()
                    .revoke(
                            WorkerRoutes.worker(workers, call),
                            call.path("key"),
                            call.query("user").orElse(null));
            listConnections(call);
        });
        router.addOpen(GET, CALLBACK, this::finish);
    }

    private interface Owner {
        /** Null for the project. */
        @Nullable
        String worker(Call call);
    }

    private void registerVariables(Router router, String path, Owner owner) {
        Variables variables = workers.variables();
        router.add(
                GET,
                path,
                Set.of(Scope.READ, Scope.DEPLOY, Scope.SECRETS),
                call -> call.reply(listing(variables.list(
                        call.project(), owner.worker(call), call.query("user").orElse(null)))));
        router.add(POST, path, Scope.SECRETS, call -> {
            Fields body = call.body()
                    .allowOnly(List.of("values", "user", "domains", "workers", "headers", "plain", "declaredDomains"));
            call.reply(listing(variables.set(
                    call.project(),
                    owner.worker(call),
                    body.text("user").orElse(null),
                    body.textMap("values").orElseThrow(() -> body.missing("values")),
                    binding(body),
                    body.texts("plain"),
                    body.flag("declaredDomains").orElse(false))));
        });
        router.add(DELETE, path + "/{variable}", Scope.SECRETS, call -> {
            variables.unset(
                    call.project(), owner.worker(call), call.query("user").orElse(null), call.path("variable"));
            call.reply(Wire.object());
        });
    }

    private void listConnections(Call call) {
        call.reply(WorkerWire.list("connections", workers.grants().list(WorkerRoutes.worker(workers, call)).stream())
                .put("redirectUrl", redirect()));
    }

    private void start(Call call) throws IOException {
        Fields body = call.body().allowOnly(List.of("user", "domains", "headers"));
        Deployment deployment = WorkerRoutes.serving(workers, call);
        Capability.OAuth connection = deployment.capability(Capability.OAuth.class, call.path("key"));
        call.reply(Wire.object()
                .put(
                        "url",
                        workers.grants()
                                .start(
                                        deployment,
                                        connection,
                                        body.text("user").orElse(null),
                                        binding(body),
                                        redirect()))
                .put("redirectUrl", redirect())
                .put("tokenEndpoint", requireNonNull(connection.client()).tokenEndpoint()));
    }

    private void finish(Context context) {
        String code = context.queryParam("code");
        context.contentType("text/plain; charset=utf-8").header("Referrer-Policy", "no-referrer");
        try {
            if (code == null) {
                String error = String.valueOf(context.queryParam("error"));
                throw ApiException.badRequest(
                        "the provider gave no code" + (error.matches("[a-z_]{5,40}") ? ": " + error : ""));
            }
            context.result("Worker '%s' is connected. You can close this page.\n"
                    .formatted(workers.grants().finish(String.valueOf(context.queryParam("state")), code)));
        } catch (ApiException e) {
            context.status(Router.status(e.code())).result("Nothing was connected: " + e.getMessage() + "\n");
        }
    }

    private String redirect() {
        return base.get().resolve(CALLBACK).toString();
    }

    private static Binding binding(Fields body) {
        return body.checked(
                "",
                () -> Binding.of(
                        body.texts("domains"),
                        body.texts("workers"),
                        body.textMap("headers").orElse(Map.of())));
    }

    private static ObjectNode listing(List<Variables.Variable> variables) {
        return WorkerWire.list("variables", variables.stream().map(variable -> {
            Binding binding = variable.binding();
            return Wire.object()
                    .put("name", variable.name())
                    .put("brokered", binding != null)
                    .put("updatedAt", variable.updatedAt().toString())
                    .setAll(WorkerWire.of(requireNonNullElse(binding, new Binding(List.of(), List.of(), Map.of()))));
        }));
    }
}
