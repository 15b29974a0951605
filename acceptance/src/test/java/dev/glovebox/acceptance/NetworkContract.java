package dev.glovebox.acceptance;

import org.junit.jupiter.api.Test;

interface NetworkContract extends OnDriver {
    @Test
    default void theGatewayAllowsDeniesUpdatesAndBrokers() {
        NetworkLab.run("every-driver", isolation());
    }
}
