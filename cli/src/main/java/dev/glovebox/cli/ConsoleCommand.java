package dev.glovebox.cli;

import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "console",
        description = "Print a link that signs the operator in to the console, once.",
        footer = {"", "Example:", "  glovebox console --data-dir ./data"})
final class ConsoleCommand implements Callable<Integer> {
    @Mixin
    private final RecordsOptions records = new RecordsOptions();

    @Mixin
    final ConfigOption config = new ConfigOption();

    @Option(
            names = "--public-url",
            paramLabel = "URL",
            description = "Where your browser reaches the server. Default: where it last said that it listens.")
    private @Nullable String publicUrl;

    @Option(names = "--sign-out-all", description = "First sign out every browser, and void every earlier link.")
    private boolean signOutAll;

    @Override
    public Integer call() throws IOException, InterruptedException {
        return records.existing()
                .runJailed(
                        TokenProcess.class,
                        new TokenProcess.SignIn(
                                publicUrl == null ? null : SiteOptions.checkUrl(publicUrl), signOutAll));
    }
}
