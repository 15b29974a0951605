package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.KeySourceException;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.source.ImmutableJWKSet;
import com.nimbusds.jose.jwk.source.JWKSource;
import com.nimbusds.jose.jwk.source.JWKSourceBuilder;
import com.nimbusds.jose.proc.BadJOSEException;
import com.nimbusds.jose.proc.DefaultJOSEObjectTypeVerifier;
import com.nimbusds.jose.proc.JWSVerificationKeySelector;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jose.util.DefaultResourceRetriever;
import com.nimbusds.jose.util.Resource;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import com.nimbusds.jwt.proc.DefaultJWTClaimsVerifier;
import com.nimbusds.jwt.proc.DefaultJWTProcessor;
import dev.glovebox.gateway.Errand;
import dev.glovebox.gateway.Gateway;
import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.Permissions;
import dev.glovebox.store.Project;
import dev.glovebox.store.Token;
import dev.glovebox.workers.Json;
import java.io.IOException;
import java.net.URI;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/** Checks tokens from the operator's provider. Nothing is stored of them, so they are short-lived and cannot be revoked. */
public final class Oidc {
    private static final Duration LONGEST = Duration.ofDays(1);
    private static final Duration SKEW = Duration.ofSeconds(30);
    private static final Duration KEYS_LIFETIME = Duration.ofMinutes(5);
    private static final Duration KEYS_GAP = Duration.ofSeconds(10);
    private static final Duration OUTAGE_TOLERANCE = Duration.ofHours(1);
    private static final int LOCAL_PATIENCE_MILLIS = 5000;

    private final OidcSettings settings;
    private final Gateway gateway;
    private final InstantSource clock;
    private final DefaultJWTProcessor<SecurityContext> processor = new DefaultJWTProcessor<>();

    public Oidc(OidcSettings settings, Gateway gateway, InstantSource clock) throws IOException {
        this.settings = settings;
        this.gateway = gateway;
        this.clock = clock;
        processor.setJWSTypeVerifier(
                new DefaultJOSEObjectTypeVerifier<>(JOSEObjectType.JWT, new JOSEObjectType("at+jwt"), null));
        processor.setJWSKeySelector(new JWSVerificationKeySelector<>(
                Stream.concat(JWSAlgorithm.Family.RSA.stream(), JWSAlgorithm.Family.EC.stream())
                        .collect(Collectors.toSet()),
                keys()));
        DefaultJWTClaimsVerifier<SecurityContext> claims = new DefaultJWTClaimsVerifier<>(
                settings.audience(),
                new JWTClaimsSet.Builder().issuer(settings.issuer()).build(),
                Set.of("exp"));
        claims.setMaxClockSkew((int) SKEW.toSeconds());
        processor.setJWTClaimsSetVerifier(claims);
    }

    Token verify(SignedJWT jwt) {
        JWTClaimsSet claims;
        try {
            claims = processor.process(jwt, null);
        } catch (KeySourceException e) {
            throw Tokens.refusal("cannot be checked: its key is unknown, or the provider's keys cannot be fetched");
        } catch (BadJOSEException | JOSEException e) {
            throw Tokens.refusal("is not valid: " + e.getMessage());
        }
        Instant expiry = claims.getExpirationTime().toInstant();
        if (expiry.isAfter(clock.instant().plus(LONGEST).plus(SKEW))) {
            throw Tokens.refusal("must expire within 24 hours");
        }
        settings.required().forEach((claim, value) -> {
            if (!values(claims, claim).contains(value)) {
                throw Tokens.refusal("does not have the " + claim + " that this server requires");
            }
        });
        List<String> scopes = values(claims, settings.scopeClaim()).stream()
                .flatMap(words -> Stream.of(words.split(" ", -1)))
                .filter(word -> Stream.of(Scope.values())
                        .anyMatch(scope ->
                                scope != Scope.OPERATOR && scope.label().equals(word)))
                .toList();
        if (!settings.scopeClaim().isEmpty() && scopes.isEmpty()) {
            throw Tokens.refusal("has none of this server's scopes in " + settings.scopeClaim());
        }
        return new Token(
                "oidc:" + Json.brief(requireNonNullElse(claims.getSubject(), ""), 200),
                new Project(name(claims, settings.teamClaim()), name(claims, settings.projectClaim())),
                "",
                scopes,
                clock.instant(),
                expiry,
                null,
                null);
    }

    private static String name(JWTClaimsSet claims, String claim) {
        List<String> names = values(claims, claim);
        if (names.size() != 1 || !Project.isName(names.getFirst())) {
            throw Tokens.refusal("must have one name in " + claim + ", of letters, digits, '.', '_' or '-'");
        }
        return names.getFirst();
    }

    /** @param claim its name, or a JSON pointer to it */
    private static List<String> values(JWTClaimsSet claims, String claim) {
        JsonNode all = Json.MAPPER.valueToTree(claims.toJSONObject());
        JsonNode value = claim.startsWith("/") ? all.at(claim) : all.path(claim);
        return (value.isArray() ? value.valueStream() : Stream.of(value))
                .filter(each -> each.isValueNode() && !each.isNull())
                .map(JsonNode::asText)
                .toList();
    }

    private JWKSource<SecurityContext> keys() throws IOException {
        if (settings.keys().startsWith("{")) {
            try {
                return new ImmutableJWKSet<>(JWKSet.parse(settings.keys()).toPublicJWKSet());
            } catch (ParseException e) {
                throw new IOException("--oidc-jwks is not a key set: " + e.getMessage(), e);
            }
        }
        return JWKSourceBuilder.create(URI.create(settings.issuer()).toURL(), _ -> new Resource(fetchKeys(), null))
                .cache(KEYS_LIFETIME.toMillis(), KEYS_GAP.toMillis())
                .refreshAheadCache(false)
                .rateLimited(KEYS_GAP.toMillis())
                .outageTolerant(OUTAGE_TOLERANCE.toMillis())
                .build();
    }

    private String fetchKeys() throws IOException {
        try {
            return fetch(
                    settings.keys().isEmpty()
                            ? Json.MAPPER
                                    .readTree(fetch(settings.issuer().replaceFirst("/$", "")
                                            + "/.well-known/openid-configuration"))
                                    .path("jwks_uri")
                                    .asText()
                            : settings.keys());
        } catch (IOException | IllegalArgumentException e) {
            LoggerFactory.getLogger(Oidc.class).warn("cannot fetch the OIDC provider's keys: {}", e.getMessage());
            throw new IOException(e);
        }
    }

    /** The operator named the provider, so it may be at a private address. */
    private String fetch(String url) throws IOException {
        if (isLocal(url) && (isLocal(settings.issuer()) || url.equals(settings.keys()))) {
            return new DefaultResourceRetriever(LOCAL_PATIENCE_MILLIS, LOCAL_PATIENCE_MILLIS, 1 << 20)
                    .retrieveResource(URI.create(url).toURL())
                    .getContent();
        }
        Errand.Reply reply = gateway.send(
                new Permissions(NetworkPolicy.ALLOW_ALL, NetworkPolicy.ALLOW_ALL, List.of(Cidr.parse("0.0.0.0/0"))),
                new Errand("GET", URI.create(url), List.of(), ""));
        if (reply.status() != 200) {
            throw new IOException(url + " answered " + reply.status());
        }
        return reply.body();
    }

    public static boolean isLocal(String url) {
        return url.matches("http://(localhost|127\\.0\\.0\\.1)(:\\d{1,5})?(/[!-~]*)?");
    }
}
