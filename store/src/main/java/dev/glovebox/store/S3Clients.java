package dev.glovebox.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;

/** Sets the SDK up from an address alone, so that it consults no file, proxy variable or metadata service. */
final class S3Clients {
    private static final Duration CONNECT_PATIENCE = Duration.ofSeconds(5);
    private static final Duration SILENCE = Duration.ofSeconds(30);
    private static final Duration LONGEST_ATTEMPT = Duration.ofMinutes(2);
    private static final int ATTEMPTS = 4;

    private S3Clients() {}

    static S3Client of(S3Address address) throws IOException {
        UrlConnectionHttpClient.Builder http = UrlConnectionHttpClient.builder()
                .connectionTimeout(CONNECT_PATIENCE)
                .socketTimeout(SILENCE)
                .proxyConfiguration(
                        proxy -> proxy.useEnvironmentVariablesValues(false).useSystemPropertyValues(false));
        if (!address.authorities().isEmpty()) {
            TrustManager[] trust = trusting(address.authorities());
            http.tlsTrustManagersProvider(() -> trust);
        }
        String secret = address.secretKey().reveal();
        String token = address.sessionToken().reveal();
        S3ClientBuilder builder = S3Client.builder()
                .httpClientBuilder(http)
                .region(Region.of(address.region()))
                .credentialsProvider(StaticCredentialsProvider.create(
                        token.isEmpty()
                                ? AwsBasicCredentials.create(address.accessKeyId(), secret)
                                : AwsSessionCredentials.create(address.accessKeyId(), secret, token)))
                .defaultsMode(DefaultsMode.STANDARD)
                // Other stores than Amazon's differ in the checksums and chunked bodies that they take.
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false))
                .overrideConfiguration(overrides -> overrides
                        .defaultProfileFile(ProfileFile.aggregator().build())
                        .apiCallAttemptTimeout(LONGEST_ATTEMPT)
                        .retryStrategy(AwsRetryStrategy.standardRetryStrategy().toBuilder()
                                .maxAttempts(ATTEMPTS)
                                .build()));
        if (address.endpoint() != null) {
            builder.endpointOverride(address.endpoint()).forcePathStyle(true);
        }
        return builder.build();
    }

    private static TrustManager[] trusting(String pem) throws IOException {
        try {
            KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
            store.load(null, null);
            for (Certificate certificate : CertificateFactory.getInstance("X.509")
                    .generateCertificates(new ByteArrayInputStream(pem.getBytes(UTF_8)))) {
                store.setCertificateEntry(Integer.toString(store.size()), certificate);
            }
            TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            factory.init(store);
            return factory.getTrustManagers();
        } catch (GeneralSecurityException e) {
            throw new IOException("AWS_CA_BUNDLE must name a file of certificates in PEM: " + e.getMessage(), e);
        }
    }
}
