package dev.glovebox.gateway;

import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.security.KeyPair;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.InstantSource;
import java.util.Map;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/** Answers a guest's TLS as the server that it named. Nothing is made until a sandbox first needs it. */
final class GuestTls extends X509ExtendedKeyManager {
    private static final int CERTIFICATES_KEPT = 64;
    private static final int SESSIONS_KEPT = 64;
    private static final int HANDSHAKE_MILLIS = 30_000;

    private record Ready(KeyPair keys, SslContext context) {}

    private final CertificateAuthority authority;
    private final InstantSource clock;
    private final Map<String, X509Certificate> certificates = new Recent<>(CERTIFICATES_KEPT);
    private @Nullable Ready ready;

    GuestTls(CertificateAuthority authority, InstantSource clock) {
        this.authority = authority;
        this.clock = clock;
    }

    SslHandler handler(ByteBufAllocator allocator, String name) {
        // The engine's peer is only a label on the server's side, and carries the name to the methods below.
        SslHandler handler = ready().context().newHandler(allocator, name, 0);
        handler.setHandshakeTimeoutMillis(HANDSHAKE_MILLIS);
        return handler;
    }

    private Ready ready() {
        if (ready == null) {
            try {
                ready = new Ready(
                        CertificateAuthority.newKeys(),
                        SslContextBuilder.forServer(this)
                                .sessionCacheSize(SESSIONS_KEPT)
                                .applicationProtocolConfig(UpstreamTls.protocols(true))
                                .build());
            } catch (SSLException e) {
                throw new UncheckedIOException(e);
            }
        }
        return ready;
    }

    @Override
    public @Nullable String chooseEngineServerAlias(String keyType, Principal[] issuers, SSLEngine engine) {
        return keyType.equals("EC") ? engine.getPeerHost() : null;
    }

    @Override
    public X509Certificate[] getCertificateChain(String name) {
        return new X509Certificate[] {
            certificates.computeIfAbsent(
                    name, _ -> authority.issue(name, ready().keys().getPublic(), clock.instant()))
        };
    }

    @Override
    public PrivateKey getPrivateKey(String name) {
        return ready().keys().getPrivate();
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
        return null;
    }

    @Override
    public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
        return null;
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return new String[0];
    }

    @Override
    public String[] getClientAliases(String keyType, Principal[] issuers) {
        return new String[0];
    }
}
