package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.MACSigner;
import com.nimbusds.jose.crypto.MACVerifier;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Database;
import dev.glovebox.store.Ids;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Project;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Token;
import dev.glovebox.store.TokenTable;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Issues and checks tokens: JWTs with the claims that Vercel's clients read. The signature proves that a token is ours;
 * its rights, expiry and revocation are taken from its record, on every request, and again while one is open.
 */
public final class Tokens {

    /** The clients want an expiry, and try to renew through Vercel when it is near. */
    private static final Duration FOR_EVER = Duration.ofDays(100 * 365);

    private static final Duration TICKET_LIFETIME = Duration.ofMinutes(2);
    private static final Duration RECHECK_PERIOD = Duration.ofSeconds(5);
    private static final String TICKET = "ticket v2";
    private static final int MAX_LABEL_CHARACTERS = 200;
    /** A claim that may hold a provider's token, inside one that Vercel's clients can read. */
    private static final String WRAPPED = "glovebox_token";

    record Ticket(Project project, Grant grant, String sessionId) {}

    private final @Nullable Oidc oidc;

    private final ConsolePasses console;
    private final TokenTable table;
    private final InstantSource clock;
    private final MasterKey masterKey;
    private final byte[] key;
    private final RevocationWatcher watcher = new RevocationWatcher(RECHECK_PERIOD, this::requireValid);

    public Tokens(Database database, MasterKey masterKey, InstantSource clock) {
        this(database, masterKey, clock, null);
    }

    public Tokens(Database database, MasterKey masterKey, InstantSource clock, @Nullable Oidc oidc) {
        this.oidc = oidc;
        this.table = database.tokens();
        this.clock = clock;
        this.masterKey = masterKey;
        this.key = masterKey.derive("tokens v1");

        this.console = new ConsolePasses(database, masterKey, this::verify, clock);
    }

    /** @param scopes empty for all of the project's rights */
    public Secret issue(Project project, String label, Set<Scope> scopes, @Nullable Duration lifetime) {
        return issue(project, label, scopes, lifetime, null);
    }

    /** @param user the one end user for whom it makes runs; null if it may name any */
    public Secret issue(
            Project project, String label, Set<Scope> scopes, @Nullable Duration lifetime, @Nullable String user) {
        Instant now = clock.instant();
        Token token = new Token(
                Ids.next("tok", now),
                project,
                label,
                scopes.stream().sorted().map(Scope::label).toList(),
                now,
                lifetime == null ? null : now.plus(lifetime),
                null,
                user);
        SignedJWT jwt = new SignedJWT(
                new JWSHeader.Builder(JWSAlgorithm.HS256)
                        .type(JOSEObjectType.JWT)
                        .build(),
                new JWTClaimsSet.Builder()
                        .issuer("glovebox")
                        .jwtID(token.id())
                        .claim("iat", now.getEpochSecond())
                        .claim(
                                "exp",
                                now.plus(requireNonNullElse(lifetime, FOR_EVER)).getEpochSecond())
                        .claim("owner_id", project.team())
                        .claim("owner", project.team())
                        .claim("project_id", project.name())
                        .claim("project", project.name())
                        .build());
        try {
            jwt.sign(new MACSigner(key));
        } catch (JOSEException e) {
            throw new IllegalStateException("cannot sign a token", e);
        }
        table.insert(token);
        return new Secret(jwt.serialize());
    }

    Secret forPreview(String subdomain) {
        return new Secret(HexFormat.of().formatHex(masterKey.derive("preview v1 " + subdomain)));
    }

    /** @param name what the caller knows it as */
    public static String checkLabel(String name, String label) {
        if (label.length() > MAX_LABEL_CHARACTERS || label.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException(
                    name + " takes one line of at most " + MAX_LABEL_CHARACTERS + " characters");
        }
        return label;
    }

    public ConsolePasses console() {
        return console;
    }

    /** Ends a request or a terminal when its token is revoked or expires, or its browser is signed out. */
    RevocationWatcher.Watch watch(Grant grant, Consumer<ApiException> ending) {
        return watcher.watch(grant, ending);
    }

    Secret ticket(Ticket ticket) {
        Grant grant = ticket.grant();
        // The token's id is last, since a provider's may have spaces.
        return seal(
                TICKET,
                String.join(
                        " ",
                        ticket.project().team(),
                        ticket.project().name(),
                        ticket.sessionId(),
                        Objects.toString(grant.expiresAt(), ""),
                        Objects.toString(grant.signInId(), ""),
                        grant.tokenId()));
    }

    Ticket redeem(String text) {
        String[] parts = open(TICKET, text)
                .orElseThrow(() -> refusal("is not one for a terminal, or has expired"))
                .split(" ", 6);
        Grant grant = new Grant(
                parts[5], parts[3].isEmpty() ? null : Instant.parse(parts[3]), parts[4].isEmpty() ? null : parts[4]);
        requireValid(grant);
        return new Ticket(new Project(parts[0], parts[1]), grant, parts[2]);
    }

    /** For a URL. It opens for two minutes. */
    Secret seal(String purpose, String text) {
        return new Secret(masterKey
                .seal(purpose, clock.instant().plus(TICKET_LIFETIME).toEpochMilli() + " " + text)
                .replace('+', '-')
                .replace('/', '_')
                .replace("=", ""));
    }

    Optional<String> open(String purpose, String sealed) {
        return masterKey
                .open(purpose, sealed.replace('-', '+').replace('_', '/'))
                .map(opened -> opened.split(" ", 2))
                .filter(parts -> Long.parseLong(parts[0]) > clock.millis())
                .map(parts -> parts[1]);
    }

    Token verify(String text) {
        Optional<Token> provided = provided(text);
        if (provided.isPresent()) {
            return provided.get();
        }
        Token token = signedId(text).flatMap(table::find).orElseThrow(() -> refusal("was not issued by this server"));
        requireUnrevoked(token);
        requireUnexpired(token.expiresAt());
        return token;
    }

    private void requireValid(Grant grant) {
        requireUnexpired(grant.expiresAt());
        table.find(grant.tokenId()).ifPresent(Tokens::requireUnrevoked);
        if (grant.signInId() != null) {
            console.requireSignedIn(grant.tokenId(), grant.signInId());
        }
    }

    private static void requireUnrevoked(Token token) {
        if (token.revokedAt() != null) {
            throw refusal("was revoked");
        }
    }

    private void requireUnexpired(@Nullable Instant expiry) {
        if (expiry != null && !clock.instant().isBefore(expiry)) {
            throw refusal("expired at " + expiry);
        }
    }

    /** The id in a token that this server signed. */
    public Optional<String> signedId(String text) {
        try {
            SignedJWT jwt = SignedJWT.parse(text);
            return jwt.getHeader().getAlgorithm().equals(JWSAlgorithm.HS256) && jwt.verify(new MACVerifier(key))
                    ? Optional.ofNullable(jwt.getJWTClaimsSet().getJWTID())
                    : Optional.empty();
        } catch (ParseException | JOSEException | RuntimeException e) {
            return Optional.empty();
        }
    }

    /** Empty unless it is of the kind that a provider signs. A wrapper proves nothing, and is not checked. */
    private Optional<Token> provided(String text) {
        try {
            if (oidc == null) {
                return Optional.empty();
            }
            SignedJWT jwt = SignedJWT.parse(text);
            String inner = jwt.getJWTClaimsSet().getStringClaim(WRAPPED);
            jwt = inner == null ? jwt : SignedJWT.parse(inner);
            return jwt.getHeader().getAlgorithm().equals(JWSAlgorithm.HS256)
                    ? Optional.empty()
                    : Optional.of(oidc.verify(jwt));
        } catch (ApiException e) {
            throw e;
        } catch (ParseException | RuntimeException e) {
            return Optional.empty();
        }
    }

    static ApiException refusal(String reason) {
        return new ApiException(ErrorCode.UNAUTHORIZED, "the token " + reason);
    }
}
