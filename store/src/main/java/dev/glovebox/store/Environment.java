package dev.glovebox.store;

import java.util.Map;

/** A sandbox's variables, which may be secret and large. A record that was read only says where they are. */
public sealed interface Environment {
    Environment NONE = new Given(Map.of());

    /** The variables as a request gave them. */
    record Given(Map<String, String> variables) implements Environment {
        @Override
        public String toString() {
            return variables.keySet().toString();
        }
    }

    /** The variables that {@link EnvironmentTable} keeps for that sandbox. */
    record Stored(String sandboxId) implements Environment {}
}
