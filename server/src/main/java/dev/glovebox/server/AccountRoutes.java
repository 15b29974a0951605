package dev.glovebox.server;

import io.javalin.http.HandlerType;
import java.util.EnumSet;
import java.util.Set;

/** Whose a token is, in the shapes that Vercel's CLI asks for when a token does not say. */
final class AccountRoutes {
    private static final Set<Scope> ANY = EnumSet.allOf(Scope.class);

    private AccountRoutes() {}

    static void register(Router router) {
        router.add(
                HandlerType.GET,
                "/v2/user",
                ANY,
                call -> call.reply(Wire.of(
                        "user",
                        Wire.object()
                                .put("username", call.project().team())
                                .put("defaultTeamId", call.project().team())
                                .put("projectId", call.project().name()))));
        router.add(
                HandlerType.GET,
                "/v2/teams/{name}",
                ANY,
                call -> reply(call, "slug", call.project().team()));
        router.add(
                HandlerType.GET,
                "/v2/projects/{name}",
                ANY,
                call -> reply(call, "name", call.project().name()));
    }

    private static void reply(Call call, String key, String own) {
        Call.requireOwn(key.equals("slug") ? "team" : "project", call.path("name"), own);
        call.reply(Wire.object().put("id", own).put(key, own));
    }
}
