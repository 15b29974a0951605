package dev.glovebox.acceptance;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("slow")
class KvmContractTest implements DriverContract {
    @RegisterExtension
    static final ExecutionCondition NEEDS_KVM = _ -> Kvm.PROBLEM
            .map(problem -> {
                System.out.println("skipping the KVM contract suite: " + problem);
                return ConditionEvaluationResult.disabled(problem);
            })
            .orElse(ConditionEvaluationResult.enabled("a probe guest booted"));

    @RegisterExtension
    static final TestServer SERVER = DriverContract.serverFor("qemu");

    @Override
    public TestServer server() {
        return SERVER;
    }
}
