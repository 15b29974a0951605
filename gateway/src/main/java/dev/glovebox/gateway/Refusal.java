package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Verdict;
import io.netty.channel.ConnectTimeoutException;
import io.netty.handler.proxy.ProxyConnectException;
import java.net.ConnectException;
import java.net.Inet4Address;
import java.net.NoRouteToHostException;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.util.concurrent.CompletionException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Ends an attempt that the firewall or a limit does not allow. */
final class Refusal extends RuntimeException {
    private final Verdict verdict;
    private final @Nullable Inet4Address address;

    Refusal(Verdict verdict, @Nullable Inet4Address address) {
        super(verdict.rule(), null, false, false);
        this.verdict = verdict;
        this.address = address;
    }

    Verdict verdict() {
        return verdict;
    }

    @Nullable
    Inet4Address address() {
        return address;
    }

    static Throwable causeOf(Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
    }

    /** In the gateway's own words, since a library's message may quote what the upstream sent, or name the proxy. */
    static String describe(Throwable failure) {
        return switch (causeOf(failure)) {
            case Refusal refusal -> refusal.verdict.rule();
            case UnknownHostException unknown -> String.valueOf(unknown.getMessage());
            case ProtocolException broken -> String.valueOf(broken.getMessage());
            case ConnectTimeoutException _ -> "the connection timed out";
            case ProxyConnectException _ -> "the upstream proxy did not connect it";
            case NoRouteToHostException _ -> "there is no route to it";
            case ConnectException _ -> "the connection was refused";
            case SSLException tls ->
                tls.getCause() instanceof CertificateException
                        ? "its certificate is not trusted for this name"
                        : "the TLS handshake failed";
            default -> "the connection failed";
        };
    }
}
