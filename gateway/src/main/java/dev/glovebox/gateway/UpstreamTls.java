package dev.glovebox.gateway;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.channel.Channel;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLParameters;

/** What the gateway trusts as a TLS client: the host's certificate authorities, and the operator's. */
final class UpstreamTls {
    private static final List<Path> HOST_BUNDLES =
            List.of(Path.of("/etc/ssl/certs/ca-certificates.crt"), Path.of("/etc/pki/tls/certs/ca-bundle.crt"));
    private static final int SESSIONS_KEPT = 1024;

    private final String authorities;
    private final Map<Boolean, CompletableFuture<SslContext>> contexts = new ConcurrentHashMap<>();

    UpstreamTls(String authorities) {
        this.authorities = authorities;
    }

    /** It accepts only a certificate for the host. */
    static SslHandler handler(SslContext context, Channel channel, String host, int port) {
        SslHandler handler = context.newHandler(channel.alloc(), host, port);
        SSLParameters parameters = handler.engine().getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        handler.engine().setSSLParameters(parameters);
        return handler;
    }

    /** Made on first use, and not on an event loop: reading the bundle takes a while. */
    CompletableFuture<SslContext> context(boolean offersHttp2) {
        return contexts.computeIfAbsent(
                offersHttp2, _ -> CompletableFuture.supplyAsync(() -> build(offersHttp2), Thread::startVirtualThread));
    }

    static ApplicationProtocolConfig protocols(boolean withHttp2) {
        return new ApplicationProtocolConfig(
                ApplicationProtocolConfig.Protocol.ALPN,
                ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                withHttp2
                        ? List.of(ApplicationProtocolNames.HTTP_2, ApplicationProtocolNames.HTTP_1_1)
                        : List.of(ApplicationProtocolNames.HTTP_1_1));
    }

    static boolean speaksHttp2(Channel channel) {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        return tls != null && ApplicationProtocolNames.HTTP_2.equals(tls.applicationProtocol());
    }

    private SslContext build(boolean offersHttp2) {
        try {
            List<X509Certificate> trusted =
                    new ArrayList<>(read(new ByteArrayInputStream(authorities.getBytes(US_ASCII))));
            for (Path bundle :
                    HOST_BUNDLES.stream().filter(Files::isReadable).limit(1).toList()) {
                trusted.addAll(read(new BufferedInputStream(Files.newInputStream(bundle))));
            }
            return SslContextBuilder.forClient()
                    .trustManager(trusted)
                    .sessionCacheSize(SESSIONS_KEPT)
                    .applicationProtocolConfig(protocols(offersHttp2))
                    .build();
        } catch (IOException | CertificateException e) {
            throw new IllegalStateException("cannot read the host's certificate authorities", e);
        }
    }

    private static List<X509Certificate> read(InputStream pem) throws IOException, CertificateException {
        try (pem) {
            return CertificateFactory.getInstance("X.509").generateCertificates(pem).stream()
                    .map(X509Certificate.class::cast)
                    .toList();
        }
    }
}
