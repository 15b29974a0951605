package dev.glovebox.acceptance;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Optional;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;

/** Whether the drivers that need KVM work on this host, in the doctor's words. */
final class Kvm {
    private static final JsonNode REPORT =
            Api.parse(new Shell().glovebox("doctor", "--json").succeeded());

    private Kvm() {}

    static Optional<String> problem(String isolation) {
        return Optional.of(REPORT.required(isolation).asText()).filter(verdict -> !verdict.equals("works"));
    }

    static ExecutionCondition neededBy(String isolation) {
        return _ -> problem(isolation)
                .map(problem -> {
                    System.out.println("skipping the contract suite on " + isolation + ": " + problem);
                    return ConditionEvaluationResult.disabled(problem);
                })
                .orElse(ConditionEvaluationResult.enabled("a probe guest booted"));
    }
}
