package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/**
 * A server and a token for it, as the environment names them.
 *
 * @param url the server's scheme, host and port
 * @param token one of the server's own, or of its OIDC provider
 * @param authorities a PEM file of certificate authorities to trust for it, in place of the usual ones
 */
public record Endpoint(URI url, String token, @Nullable Path authorities) {
    /** Reads {@code GLOVEBOX_URL}, {@code GLOVEBOX_TOKEN} and {@code GLOVEBOX_CA_FILE}. It is empty if no server is named. */
    public static Optional<Endpoint> from(Map<String, String> environment) throws IOException {
        String url = environment.getOrDefault("GLOVEBOX_URL", "").strip().toLowerCase(Locale.ROOT);
        String token = environment.getOrDefault("GLOVEBOX_TOKEN", "").strip();
        String authorities = environment.getOrDefault("GLOVEBOX_CA_FILE", "");
        if (url.isEmpty()) {
            return Optional.empty();
        }
        if (!token.matches("[\\w.-]+")) {
            throw new IOException(
                    "GLOVEBOX_URL is set, so GLOVEBOX_TOKEN must hold a token from 'glovebox token create'");
        }
        if (!url.matches("https?://([a-z0-9.-]+|\\[[0-9a-f:.]+])(:\\d{1,5})?/?")) {
            throw new IOException("GLOVEBOX_URL must be a scheme, host and port, such as http://127.0.0.1:7420");
        }
        if (!url.matches("https:.*|http://(localhost|127(\\.\\d{1,3}){3}|\\[::1])([:/].*)?")) {
            throw new IOException(
                    "GLOVEBOX_URL must use https unless the server is on this machine, or the token would cross the network in the clear");
        }
        return Optional.of(new Endpoint(
                URI.create(url),
                token,
                authorities.isEmpty() ? null : Path.of(authorities).toRealPath()));
    }

    /** Reads this process's environment, and fails if that names no server. */
    public static Endpoint required() throws IOException {
        Endpoint named = from(System.getenv()).orElse(null);
        if (named == null) {
            throw new IOException("set GLOVEBOX_URL and GLOVEBOX_TOKEN first");
        }
        return named;
    }

    /** Returns a client for it. */
    public GloveboxClient client() throws IOException {
        return new GloveboxClient(url, token, authorities == null ? null : trusting(authorities));
    }

    @Override
    public String toString() {
        return url.toString();
    }

    private static SSLContext trusting(Path file) throws IOException {
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(1 << 20);
        }
        // PEM is ASCII, so this undoes any byte-order mark, and UTF-16.
        byte[] pem =
                new String(bytes, ISO_8859_1).replaceAll("[^\\r\\n -~]", "").getBytes(ISO_8859_1);
        try {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            for (Certificate authority :
                    CertificateFactory.getInstance("X.509").generateCertificates(new ByteArrayInputStream(pem))) {
                store.setCertificateEntry("authority-" + store.size(), authority);
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(store);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IOException("GLOVEBOX_CA_FILE must hold PEM certificates: " + e.getMessage(), e);
        }
    }
}
