package dev.glovebox.workers;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LikelySecretsTest {
    @Test
    void credentialsAreToldByTheirNames() {
        assertThat(
                        "STRIPE_SECRET_KEY OPENAI_API_KEY GITHUB_TOKEN DB_PASS PGPASSWORD apiKey accessToken KEY_2 SLACK_TOKEN_PROD SENTRY_DSN BASIC_AUTH"
                                .split(" "))
                .allMatch(name -> LikelySecrets.includes(name, "x"));
        assertThat(
                        "UNITS MAX_TOKENS TOKEN_URL KEYWORDS MONKEY AUTHOR AUTH_MODE PATH BYPASS AWS_ACCESS_KEY_ID STRIPE_PUBLISHABLE_KEY"
                                .split(" "))
                .noneMatch(name -> LikelySecrets.includes(name, "x"));
    }

    @Test
    void andByALoginOrAPrivateKeyInTheirValues() {
        assertThat(LikelySecrets.includes("DATABASE_URL", "postgres://me:hunter2@db.test/app"))
                .isTrue();
        assertThat(LikelySecrets.includes("PEM", "-----BEGIN RSA PRIVATE KEY-----"))
                .isTrue();
        assertThat(LikelySecrets.includes("DATABASE_URL", "postgres://db.test:5432/a@b"))
                .isFalse();
    }
}
