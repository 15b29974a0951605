package dev.glovebox.acceptance;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("slow")
class EmulatedQemuContractTest implements DriverContract {
    @RegisterExtension
    static final TestServer SERVER = DriverContract.serverFor("qemu-emulated");

    @Override
    public TestServer server() {
        return SERVER;
    }
}
