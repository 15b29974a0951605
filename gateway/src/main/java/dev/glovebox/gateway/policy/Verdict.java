package dev.glovebox.gateway.policy;

/** @param rule the entry of the policy, or the protection, that decided */
public record Verdict(boolean allowed, String rule) {
    public static Verdict allow(String rule) {
        return new Verdict(true, rule);
    }

    public static Verdict deny(String rule) {
        return new Verdict(false, rule);
    }
}
