package dev.glovebox.sandboxes;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.RSASSASigner;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.KeyUse;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import dev.glovebox.store.Database;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SealedTable;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Signs the tokens that tell a tenant's proxy which sandbox a forwarded request came from. */
public final class IdentityTokens {
    private static final String KEY_NAME = "identity v1";
    private static final int KEY_BITS = 2048;
    private static final Duration LIFETIME = Duration.ofMinutes(5);

    private final SealedTable table;
    private final MasterKey masterKey;
    private final InstantSource clock;
    private final CompletableFuture<String> issuer = new CompletableFuture<>();
    private @Nullable RSAKey key;

    IdentityTokens(Database database, MasterKey masterKey, InstantSource clock) {
        this.table = database.sealed();
        this.masterKey = masterKey;
        this.clock = clock;
    }

    /** No token is made before this, which has to wait for the server's port. */
    public void issueAs(String url) {
        issuer.complete(url);
    }

    /** A JSON Web Key Set. */
    public String publicKeys() {
        return new JWKSet(key()).toString(true);
    }

    CompletableFuture<String> sign(Sandbox sandbox, String sessionId, String audience) {
        return issuer.thenApplyAsync(
                url -> {
                    Instant now = clock.instant();
                    SignedJWT jwt = new SignedJWT(
                            new JWSHeader.Builder(JWSAlgorithm.RS256)
                                    .type(JOSEObjectType.JWT)
                                    .keyID(key().getKeyID())
                                    .build(),
                            new JWTClaimsSet.Builder()
                                    .issuer(url)
                                    .audience(audience)
                                    .subject("team:%s:project:%s:sandbox:%s"
                                            .formatted(
                                                    sandbox.project().team(),
                                                    sandbox.project()
                                                            .principal()
                                                            .name(),
                                                    sandbox.name()))
                                    .claim("iat", now.getEpochSecond())
                                    .claim("exp", now.plus(LIFETIME).getEpochSecond())
                                    .claim("team_id", sandbox.project().team())
                                    .claim(
                                            "project_id",
                                            sandbox.project().principal().name())
                                    .claim("sandbox_id", sessionId)
                                    .claim("sandbox_name", sandbox.name())
                                    .build());
                    try {
                        jwt.sign(new RSASSASigner(key()));
                    } catch (JOSEException e) {
                        throw new IllegalStateException("cannot sign an identity token", e);
                    }
                    return jwt.serialize();
                },
                Thread::startVirtualThread);
    }

    private synchronized RSAKey key() {
        try {
            if (key == null) {
                Optional<String> saved = table.serverKey(KEY_NAME).flatMap(stored -> masterKey.open(KEY_NAME, stored));
                key = saved.isPresent() ? RSAKey.parse(saved.get()) : newKey();
            }
            return key;
        } catch (ParseException | JOSEException e) {
            throw new IllegalStateException("cannot get the key for identity tokens", e);
        }
    }

    private RSAKey newKey() throws JOSEException, ParseException {
        RSAKey made = new RSAKeyGenerator(KEY_BITS)
                .keyUse(KeyUse.SIGNATURE)
                .algorithm(JWSAlgorithm.RS256)
                .keyIDFromThumbprint(true)
                .generate();
        String sealed = masterKey.seal(KEY_NAME, made.toJSONString());
        // Another node may have been first.
        Optional<String> agreed = masterKey.open(KEY_NAME, table.setServerKeyIfAbsent(KEY_NAME, sealed));
        if (agreed.isPresent()) {
            return RSAKey.parse(agreed.get());
        }
        table.setServerKey(KEY_NAME, sealed);
        return made;
    }
}
