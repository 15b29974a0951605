package dev.glovebox.cli;

import dev.glovebox.client.RemoteSandbox;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "cp",
        description = "Copy a file or folder into or out of a sandbox, as cp -r would. Links are not copied out.",
        footer = {"", "Examples:", "  glovebox cp ./site web:", "  glovebox cp web:dist/. ./public"})
final class CopyCommand implements Callable<Integer> {
    /** A single letter before a backslash is a Windows drive. */
    private static final Pattern REMOTE = Pattern.compile("(?s)(?![A-Za-z]:\\\\)([\\w-]+):(.*)");

    @Mixin
    private final Api api = new Api();

    @Parameters(index = "0", paramLabel = "SOURCE", description = "A local path, or NAME:PATH.")
    private String source = "";

    @Parameters(
            index = "1",
            paramLabel = "DESTINATION",
            description = "The other kind. An empty PATH is the working directory.")
    private String destination = "";

    @Override
    public Integer call() throws IOException, InterruptedException {
        Matcher from = REMOTE.matcher(source);
        Matcher to = REMOTE.matcher(destination);
        if (from.matches() == to.matches()) {
            throw new IllegalArgumentException(
                    "exactly one of the two must be NAME:PATH; write a local path with a colon as ./PATH");
        }
        CopyProgress progress = new CopyProgress();
        if (to.matches()) {
            Transfer transfer = new Transfer(source.replace(File.separatorChar, '/'), to.group(2));
            CopyIn.check(transfer);
            RemoteSandbox sandbox = resume(to.group(1));
            CopyIn.copy(
                    List.of(CopyIn.isDirectory(sandbox, transfer.destination()) ? transfer.intoDirectory() : transfer),
                    sandbox,
                    progress);
        } else {
            Transfer transfer = new Transfer(
                    from.group(2).isEmpty() ? "." : from.group(2), destination.replace(File.separatorChar, '/'));
            new CopyOut(resume(from.group(1)), progress)
                    .copy(Files.isDirectory(Path.of(destination)) ? transfer.intoDirectory() : transfer);
        }
        api.report(progress.finish(), "copied " + progress);
        return 0;
    }

    private RemoteSandbox resume(String name) throws IOException, InterruptedException {
        RemoteSandbox sandbox = Api.resume(api.client(), name);
        Foreground.keepAlive(sandbox, false);
        return sandbox;
    }
}
