package dev.glovebox.acceptance;

/** What every driver must do. Each one's test class implements this and adds nothing but its server. */
interface DriverContract
        extends CommandContract,
                TerminalContract,
                FileContract,
                TransferContract,
                LimitContract,
                IsolationContract,
                NetworkContract,
                StorageContract,
                MemoryContract,
                ClientContract {
    static TestServer serverFor(String isolation) {
        return new TestServer(
                "--isolation",
                isolation,
                "--disk-size",
                "2G",
                "--max-output",
                "8M",
                "--max-processes",
                Integer.toString(PROCESSES));
    }
}
