package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.client.GloveboxClient;
import dev.glovebox.store.Secret;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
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
 * A server and a token for it.
 *
 * @param authorities a PEM file of certificate authorities to trust for it, in place of the usual ones
 */
record Remote(URI url, Secret token, @Nullable Path authorities) {
    private static final String URL = "GLOVEBOX_URL";
    private static final String TOKEN = "GLOVEBOX_TOKEN";

    /** Empty if no server is named. */
    static Optional<Remote> from(Map<String, String> environment) throws IOException {
        String url = environment.getOrDefault(URL, "").strip();
        String token = environment.getOrDefault(TOKEN, "").strip();
        String authorities = environment.getOrDefault("GLOVEBOX_CA_FILE", "");
        if (url.isEmpty()) {
            return Optional.empty();
        }
        if (!token.matches("[\\w.-]+")) {
            throw new IOException(URL + " is set, so " + TOKEN + " must hold a token from 'glovebox token create'");
        }
        return Optional.of(new Remote(
                parse(url),
                new Secret(token),
                authorities.isEmpty() ? null : Path.of(authorities).toRealPath()));
    }

    static Remote required() throws IOException {
        return from(System.getenv()).orElseThrow(() -> new IOException("set " + URL + " and " + TOKEN + " first"));
    }

    GloveboxClient client() throws IOException {
        return new GloveboxClient(url, token.reveal(), authorities == null ? null : trusting(authorities));
    }

    private static URI parse(String text) throws IOException {
        if (!text.matches("(?i)https?://([a-z0-9.-]+|\\[[0-9a-f:.]+])(:\\d{1,5})?/?")) {
            throw new IOException(URL + " must be a scheme, host and port, such as http://127.0.0.1:7420");
        }
        URI url = URI.create(text.toLowerCase(Locale.ROOT));
        if (url.getScheme().equals("http") && !ListenAddress.isLoopback(String.valueOf(url.getHost()))) {
            throw new IOException(
                    URL
                            + " must use https unless the server is on this machine, or the token would cross the network in the clear");
        }
        return url;
    }

    private static SSLContext trusting(Path file) throws IOException {
        try {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            for (Certificate authority : CertificateFactory.getInstance("X.509")
                    .generateCertificates(
                            new ByteArrayInputStream(TextFiles.read(file).getBytes(UTF_8)))) {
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
