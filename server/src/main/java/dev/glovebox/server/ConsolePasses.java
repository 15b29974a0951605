package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.ConsolePassTable;
import dev.glovebox.store.Database;
import dev.glovebox.store.Ids;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Project;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Token;
import io.javalin.http.Context;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Signs browsers in to the console: the operator's with a link that works once, and anyone's with an API token, whose
 * rights it then has.
 *
 * <p>A browser holds two halves. One is a cookie, which no script can read. The other is in the origin's own storage and
 * comes in a header, which no other site can send. Either alone is worthless, which matters because cookies know no ports,
 * and a preview's page may be on the same site.
 */
public final class ConsolePasses {
    public static final Duration LINK_LIFETIME = Duration.ofMinutes(15);

    static final String HEADER = "X-Glovebox-Console";

    private static final String PROJECT_HEADER = "X-Glovebox-Project";
    private static final Duration BROWSER_LIFETIME = Duration.ofHours(12);
    private static final int SECRET_BYTES = 24;
    private static final String OPERATOR = "";
    private static final String PREFIX = "con";
    private static final String SIGN_IN = "glovebox.sign-in";

    /** @param token null for the operator */
    record Visitor(
            String digest,
            ConsolePassTable.Pass pass,
            @Nullable Token token) {
        /** The operator acts for whichever project the request names. */
        Token in(Project project) {
            return token != null
                    ? token
                    : new Token(
                            pass.id(),
                            project,
                            "console",
                            Stream.of(Scope.values()).map(Scope::label).toList(),
                            Instant.EPOCH,
                            pass.expiresAt(),
                            null,
                            null);
        }
    }

    private final ConsolePassTable table;
    private final MasterKey key;
    private final Function<String, Token> verifying;
    private final InstantSource clock;

    ConsolePasses(Database database, MasterKey key, Function<String, Token> verifying, InstantSource clock) {
        this.table = database.consolePasses();
        this.key = key;
        this.verifying = verifying;
        this.clock = clock;
    }

    /** The code is in the fragment, which reaches no log, and no program that fetches links to preview them. */
    public Secret link(String serverUrl) {
        String code = Ids.randomHex(SECRET_BYTES);
        insert(digest(code), true, OPERATOR, null, LINK_LIFETIME);
        return new Secret(serverUrl + ConsolePages.ROOT + "/#sign-in=" + code);
    }

    public void signOutAll() {
        table.deleteAll();
    }

    /** Sets the cookie, and returns the other half. */
    String signIn(Context context, Fields body, boolean tls) {
        String cookie = Ids.randomHex(SECRET_BYTES);
        String half = Ids.randomHex(SECRET_BYTES);
        String digest = digest(cookie + " " + half);
        if (body.allowOnly(List.of("code", "token")).oneOf("code", "token").equals("token")) {
            String text = body.requiredText("token").strip();
            Token token = verifying.apply(text);
            if (token.user() != null) {
                throw new ApiException(ErrorCode.FORBIDDEN, "an end user's token can only call tools and automations");
            }
            insert(digest, false, token.id(), key.seal(digest, text), BROWSER_LIFETIME);
        } else if (table.useLink(digest(body.requiredText("code")), clock.instant())) {
            insert(digest, false, OPERATOR, null, BROWSER_LIFETIME);
        } else {
            throw new ApiException(
                    ErrorCode.UNAUTHORIZED,
                    "this link has been used, or has expired; 'glovebox console' prints another");
        }
        setCookie(context, half, cookie, tls, BROWSER_LIFETIME);
        return half;
    }

    void signOut(Context context, boolean tls) {
        table.delete(visitor(context).digest());
        setCookie(context, half(context), "", tls, Duration.ZERO);
    }

    Visitor visitor(Context context) {
        return visitor(context, half(context));
    }

    /** Another page of the site may have set a cookie of the same name, so each is tried. */
    Visitor visitor(Context context, String half) {
        Visitor visitor = Stream.ofNullable(context.req().getCookies())
                .flatMap(Stream::of)
                .filter(cookie -> cookie.getName().equals(cookieName(half)))
                .limit(8)
                .map(cookie -> digest(cookie.getValue() + " " + half))
                .flatMap(digest -> table
                        .findBrowser(digest, clock.instant())
                        .map(pass -> new Visitor(digest, pass, token(digest, pass)))
                        .stream())
                .findFirst()
                .orElseThrow(ConsolePasses::signedOut);
        context.attribute(SIGN_IN, visitor.pass().id());
        return visitor;
    }

    /** What a request of the console's to the API acts as. */
    Token token(Context context) {
        Visitor visitor = visitor(context);
        Project shown = project(context);
        Token token = visitor.in(shown);
        if (!token.project().equals(shown)) {
            throw new ApiException(ErrorCode.UNAUTHORIZED, "another tab has signed in to another project");
        }
        return token;
    }

    static boolean isOperator(String tokenId) {
        return tokenId.startsWith(PREFIX + "_");
    }

    /** The sign-in by which the request's caller was identified; null if it is no browser. */
    static @Nullable String signInId(Context context) {
        return context.attribute(SIGN_IN);
    }

    void requireSignedIn(String tokenId, String signInId) {
        if (!table.exists(isOperator(tokenId) ? OPERATOR : tokenId, signInId, clock.instant())) {
            throw signedOut();
        }
    }

    private static ApiException signedOut() {
        return new ApiException(ErrorCode.UNAUTHORIZED, "sign in to the console again");
    }

    static Project project(Context context) {
        String[] names = requireNonNullElse(context.header(PROJECT_HEADER), "").split("/", -1);
        if (names.length != 2 || !Stream.of(names).allMatch(Project::isName)) {
            throw ApiException.badRequest("a team and a project each have 1 to 100 letters, digits, '.', '_' or '-'");
        }
        return new Project(names[0], names[1]);
    }

    static String half(Context context) {
        String half = context.header(HEADER);
        if (half == null
                || !requireNonNullElse(context.header("Sec-Fetch-Site"), "same-origin")
                        .equals("same-origin")) {
            throw new ApiException(ErrorCode.FORBIDDEN, "only the console's own page may ask for this");
        }
        return half;
    }

    /** It is checked each time, so that revoking it signs the browser out. */
    private @Nullable Token token(String digest, ConsolePassTable.Pass pass) {
        return pass.sealedToken() == null
                ? null
                : verifying.apply(key.open(digest, pass.sealedToken()).orElse(""));
    }

    private void insert(String digest, boolean isLink, String holder, @Nullable String sealedToken, Duration lifetime) {
        Instant now = clock.instant();
        table.insert(
                digest,
                isLink,
                holder,
                new ConsolePassTable.Pass(Ids.next(PREFIX, now), sealedToken, now.plus(lifetime)),
                now);
    }

    private void setCookie(Context context, String half, String value, boolean tls, Duration lifetime) {
        context.header(
                "Set-Cookie",
                "%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s"
                        .formatted(cookieName(half), value, lifetime.toSeconds(), tls ? "; Secure" : ""));
    }

    /** Its own for each sign-in, so that two servers on one host do not sign each other out. */
    private String cookieName(String half) {
        return "glovebox_console_" + digest("cookie " + half).substring(0, 8);
    }

    private String digest(String secret) {
        return HexFormat.of().formatHex(key.derive("console v1 " + secret));
    }
}
