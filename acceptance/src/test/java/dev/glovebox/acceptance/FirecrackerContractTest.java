package dev.glovebox.acceptance;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("slow")
class FirecrackerContractTest implements DriverContract {
    @RegisterExtension
    static final ExecutionCondition NEEDS_KVM = Kvm.neededBy("firecracker");

    @RegisterExtension
    static final TestServer SERVER = DriverContract.serverFor("firecracker");

    @Override
    public TestServer server() {
        return SERVER;
    }
}
