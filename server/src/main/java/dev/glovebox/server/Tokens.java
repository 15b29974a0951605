package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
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
import dev.glovebox.store.Project;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Token;
import dev.glovebox.store.TokenTable;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Base64;
import java.util.Optional;
import java.util.Set;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Issues and checks tokens: JWTs with the claims that Vercel's clients read. The signature proves that a token is ours;
 * its rights, expiry and revocation are taken from its record, on every request.
 */
public final class Tokens {
    private static final int KEY_BYTES = 32;
    /** The clients want an expiry, and try to renew through Vercel when it is near. */
    private static final Duration FOR_EVER = Duration.ofDays(100 * 365);

    private final TokenTable table;
    private final InstantSource clock;
    private final byte[] key;

    public Tokens(Database database, Path directory, InstantSource clock) throws IOException {
        this.table = database.tokens();
        this.clock = clock;
        this.key = derive(masterKey(directory.resolve("master.key")), "tokens v1");
    }

    /** @param scopes empty for all of the project's rights */
    public Secret issue(Project project, String label, Set<Scope> scopes, @Nullable Duration lifetime) {
        Instant now = clock.instant();
        Token token = new Token(
                Ids.next("tok", now),
                project,
                label,
                scopes.stream().sorted().map(Scope::label).toList(),
                now,
                lifetime == null ? null : now.plus(lifetime),
                null);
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

    Token verify(String text) {
        Token token = signedId(text).flatMap(table::find).orElseThrow(() -> refusal("was not issued by this server"));
        if (token.revokedAt() != null) {
            throw refusal("was revoked");
        }
        if (token.expiresAt() != null && !clock.instant().isBefore(token.expiresAt())) {
            throw refusal("expired at " + token.expiresAt());
        }
        return token;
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

    private static ApiException refusal(String reason) {
        return new ApiException(ErrorCode.UNAUTHORIZED, "the token " + reason);
    }

    private static byte[] masterKey(Path file) throws IOException {
        if (!Files.exists(file)) {
            byte[] key = new byte[KEY_BYTES];
            new SecureRandom().nextBytes(key);
            Path draft = Files.createTempFile(file.getParent(), "master", ".draft");
            try {
                Files.write(draft, Base64.getEncoder().encode(key), StandardOpenOption.SYNC);
                // A link, unlike a rename, fails if another process got there first.
                Files.createLink(file, draft);
            } catch (FileAlreadyExistsException _) {
                // That process's key is the key.
            } finally {
                Files.delete(draft);
            }
        }
        String text = Files.readString(file, ISO_8859_1).strip();
        if (!text.matches("[A-Za-z0-9+/]{43}=")) {
            throw new IOException("master.key in the data directory must hold " + KEY_BYTES + " bytes in base64");
        }
        return Base64.getDecoder().decode(text);
    }

    private static byte[] derive(byte[] masterKey, String purpose) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(masterKey, mac.getAlgorithm()));
            return mac.doFinal(purpose.getBytes(UTF_8));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
