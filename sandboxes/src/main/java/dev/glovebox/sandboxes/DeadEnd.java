package dev.glovebox.sandboxes;

import dev.glovebox.gateway.Gateway;
import dev.glovebox.gateway.NetworkEvent;
import dev.glovebox.gateway.SandboxNetwork;
import java.util.concurrent.CompletableFuture;

/** A spare's link to the gateway, which denies everything until the spare has an owner. */
record DeadEnd(SandboxNetwork network, Handover owner) {
    static final class Handover implements Gateway.Owner {
        private volatile boolean tried;
        private volatile Gateway.Owner current = _ -> tried = true;

        /** Whether the guest has asked for anything while it had no owner. */
        boolean wasTried() {
            return tried;
        }

        void passTo(Gateway.Owner next) {
            current = next;
        }

        @Override
        public void record(NetworkEvent event) {
            current.record(event);
        }

        @Override
        public CompletableFuture<String> identityToken(String audience) {
            return current.identityToken(audience);
        }

        @Override
        public boolean takeMemory(long bytes) {
            return current.takeMemory(bytes);
        }

        @Override
        public void giveBackMemory(long bytes) {
            current.giveBackMemory(bytes);
        }
    }
}
