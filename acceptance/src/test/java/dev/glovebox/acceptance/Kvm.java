package dev.glovebox.acceptance;

import java.util.Optional;

final class Kvm {
    /** Why this host has no usable KVM, in the doctor's words. */
    static final Optional<String> PROBLEM = Optional.of(
                    Api.parse(new Shell().glovebox("doctor", "--json").succeeded()))
            .filter(report -> !report.path("isolation").asText().equals("qemu"))
            .map(report -> report.path("reason").asText());

    private Kvm() {}
}
