package dev.glovebox.server;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Database;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Token;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Tokens and plans. No API token can change them, whatever its scopes: only a browser that came by a link. */
final class ConsoleOperatorRoutes {
    private static final String TOKENS = ConsoleRoutes.API + "/tokens";
    private static final String PLAN = ConsoleRoutes.API + "/plan";
    private static final Duration LONGEST_TOKEN = Duration.ofDays(36_500);
    private static final Set<Scope> ANY = EnumSet.allOf(Scope.class);

    private final Tokens tokens;
    private final Database database;
    private final InstantSource clock;

    ConsoleOperatorRoutes(Tokens tokens, Database database, InstantSource clock) {
        this.tokens = tokens;
        this.database = database;
        this.clock = clock;
    }

    void register(Router router) {
        router.addForConsole(
                HandlerType.GET,
                TOKENS,
                this::operator,
                ANY,
                call -> call.reply(Paging.reply(
                        "tokens", database.tokens().list(call.project(), Paging.request(call)), this::json)));
        router.addForConsole(HandlerType.POST, TOKENS, this::operator, ANY, this::issue);
        router.addForConsole(HandlerType.DELETE, TOKENS + "/{id}", this::operator, ANY, this::revoke);
        router.addForConsole(HandlerType.GET, PLAN, tokens.console()::token, ANY, this::describePlan);
        router.addForConsole(HandlerType.PUT, PLAN, this::operator, ANY, this::setPlan);
    }

    private Token operator(Context context) {
        ConsolePasses.Visitor visitor = tokens.console().visitor(context);
        if (visitor.token() != null) {
            throw new ApiException(
                    ErrorCode.FORBIDDEN, "this is for the operator, who signs in with a link from 'glovebox console'");
        }
        return visitor.in(ConsolePasses.project(context));
    }

    private void issue(Call call) throws IOException {
        Fields body = call.body().allowOnly(List.of("name", "scopes", "lifetimeMs"));
        Set<Scope> scopes = body.texts("scopes").stream()
                .map(label -> Stream.of(Scope.values())
                        .filter(scope -> scope.label().equals(label))
                        .findFirst()
                        .orElseThrow(() -> body.invalid("scopes", "there is no scope '" + label + "'")))
                .collect(Collectors.toSet());
        if (scopes.isEmpty()) {
            throw body.invalid("scopes", "choose at least one");
        }
        Duration lifetime = body.count("lifetimeMs").map(Duration::ofMillis).orElse(null);
        if (lifetime != null && (lifetime.isZero() || lifetime.compareTo(LONGEST_TOKEN) > 0)) {
            throw body.invalid("lifetimeMs", "it must be more than 0, and at most 100 years");
        }
        String label = body.checked(
                "", () -> Tokens.checkLabel("name", body.text("name").orElse("")));
        call.reply(
                201,
                Wire.object()
                        .put(
                                "token",
                                tokens.issue(call.project(), label, scopes, lifetime)
                                        .reveal()));
    }

    private void revoke(Call call) {
        Token token = database.tokens()
                .find(call.path("id"))
                .filter(found -> found.project().equals(call.project()))
                .orElseThrow(() -> new ApiException(ErrorCode.NOT_FOUND, "this project has no such token"));
        database.tokens().revoke(token.id(), clock.instant());
        call.reply(Wire.object());
    }

    private void describePlan(Call call) {
        ObjectNode json = Wire.of("plan", json(database.plans().of(call.project())));
        json.putArray("presets")
                .addAll(Plan.PRESETS.stream().map(ConsoleOperatorRoutes::json).toList());
        call.reply(json);
    }

    private void setPlan(Call call) throws IOException {
        Fields given = call.body()
                .allowOnly(Stream.of(Plan.Limit.values()).map(Plan.Limit::label).toList());
        Map<Plan.Limit, Long> limits = new EnumMap<>(Plan.Limit.class);
        Stream.of(Plan.Limit.values())
                .forEach(limit -> given.count(limit.label()).ifPresent(amount -> limits.put(limit, amount)));
        database.plans()
                .set(
                        call.project(),
                        Plan.PRESETS.stream()
                                .filter(preset -> preset.limits().equals(limits))
                                .findFirst()
                                .orElse(new Plan("custom", limits)));
        describePlan(call);
    }

    private static ObjectNode json(Plan plan) {
        ObjectNode limits = Wire.object();
        plan.limits().forEach((limit, amount) -> limits.put(limit.label(), amount));
        return Wire.of("limits", limits).put("name", plan.name());
    }

    private ObjectNode json(Token token) {
        ObjectNode json = Wire.object()
                .put("id", token.id())
                .put("name", token.label())
                .put("status", token.status(clock.instant()));
        token.scopes().forEach(json.putArray("scopes")::add);
        Wire.put(json, "user", token.user());
        Wire.put(json, "createdAt", token.createdAt());
        Wire.put(json, "expiresAt", token.expiresAt());
        return json;
    }
}
