package dev.glovebox.acceptance;

import org.junit.jupiter.api.extension.RegisterExtension;

class GvisorContractTest implements DriverContract {
    @RegisterExtension
    static final TestServer SERVER = DriverContract.serverFor("gvisor");

    @Override
    public TestServer server() {
        return SERVER;
    }
}
