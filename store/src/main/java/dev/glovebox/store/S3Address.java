package dev.glovebox.store;

import static java.util.Objects.requireNonNullElse;

import java.net.URI;
import java.net.URL;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where a bucket is, and the keys to it.
 *
 * @param prefix empty, or ending in a slash
 * @param endpoint null for Amazon's in the region
 * @param sessionToken empty for lasting keys
 * @param authorities in PEM; empty for Java's own
 */
public record S3Address(
        String bucket,
        String prefix,
        @Nullable URI endpoint,
        String region,
        String accessKeyId,
        Secret secretKey,
        Secret sessionToken,
        String authorities) {
    private static final Pattern URL = Pattern.compile("s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/(.*?)/?)?");

    /** To ignore these would be to use another identity or endpoint than the operator's other tools do. */
    private static final List<String> UNSUPPORTED = List.of(
            "AWS_PROFILE",
            "AWS_DEFAULT_PROFILE",
            "AWS_CONFIG_FILE",
            "AWS_SHARED_CREDENTIALS_FILE",
            "AWS_ROLE_ARN",
            "AWS_WEB_IDENTITY_TOKEN_FILE",
            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            "AWS_USE_FIPS_ENDPOINT",
            "AWS_USE_DUALSTACK_ENDPOINT",
            "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");

    /** @param authorities the content of the file that AWS_CA_BUNDLE names */
    public static S3Address parse(String url, Map<String, String> environment, String authorities) {
        Matcher parts = URL.matcher(url.strip());
        String prefix = parts.matches() ? requireNonNullElse(parts.group(2), "") : null;
        if (prefix == null || !(prefix.isEmpty() || BlobKeys.isKey(prefix))) {
            throw new IllegalArgumentException(
                    "--blob-store must be s3://BUCKET or s3://BUCKET/PREFIX, with letters, digits, '_', '-' and '/' in the prefix");
        }
        for (String name : UNSUPPORTED) {
            if (first(environment, name)
                    .filter(value -> !value.equalsIgnoreCase("false"))
                    .isPresent()) {
                throw new IllegalArgumentException(
                        name
                                + " is not supported; unset it, and give AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION or AWS_ENDPOINT_URL");
            }
        }
        Optional<String> endpoint = first(environment, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
        if (endpoint.filter(given ->
                        !given.matches("https?://([A-Za-z0-9.-]+|\\[[0-9A-Fa-f:.]+])(:\\d{1,5})?(/[\\w./-]*)?"))
                .isPresent()) {
            throw new IllegalArgumentException(
                    "AWS_ENDPOINT_URL must be http://HOST:PORT or https://HOST:PORT, with no login");
        }
        return new S3Address(
                parts.group(1),
                prefix.isEmpty() ? "" : prefix + "/",
                endpoint.map(URI::create).orElse(null),
                first(environment, "AWS_REGION", "AWS_DEFAULT_REGION")
                        .or(() -> endpoint.map(_ -> "us-east-1"))
                        .orElseThrow(() -> needs("AWS_REGION or AWS_ENDPOINT_URL")),
                first(environment, "AWS_ACCESS_KEY_ID")
                        .orElseThrow(() -> needs("AWS_ACCESS_KEY_ID; an instance's role is not used")),
                new Secret(
                        first(environment, "AWS_SECRET_ACCESS_KEY").orElseThrow(() -> needs("AWS_SECRET_ACCESS_KEY"))),
                new Secret(first(environment, "AWS_SESSION_TOKEN").orElse("")),
                authorities);
    }

    @Override
    public String toString() {
        return "s3://" + bucket + "/" + prefix;
    }

    private static Optional<String> first(Map<String, String> environment, String... names) {
        return Stream.of(names)
                .map(name -> environment.getOrDefault(name, "").strip())
                .filter(value -> !value.isEmpty())
                .findFirst();
    }

    private static IllegalArgumentException needs(String variable) {
        return new IllegalArgumentException("--blob-store needs " + variable);
    }
}
