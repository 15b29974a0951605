package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.sandboxes.agent.Frame;
import dev.glovebox.sandboxes.fleet.Folders;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/**
 * Where commands' output is kept: a directory for each sandbox and a file for each command. A file holds the agent's
 * stdout and stderr frames as they came, so its length is the offset at which to ask the agent for more.
 */
final class OutputStore {
    private static final int BLOCK_BYTES = 4096;

    private final Path root;
    private final Consumer<Path> onGrowth;

    OutputStore(Path root, Consumer<Path> onGrowth) {
        this.onGrowth = onGrowth;
        this.root = root;
    }

    Path folder(String sandboxId) {
        return root.resolve(sandboxId);
    }

    /** Returns what to run whenever the command's file has grown. */
    Runnable growthOf(String sandboxId, String commandId) {
        Path file = file(sandboxId, commandId);
        return () -> onGrowth.accept(file);
    }

    Path file(String sandboxId, String commandId) {
        return root.resolve(sandboxId).resolve(commandId + ".v1");
    }

    /** Opens the file at the end of its last whole frame, since a crash may have left part of one. */
    FileChannel openForAppending(String sandboxId, String commandId) throws IOException {
        Files.createDirectories(root.resolve(sandboxId));
        FileChannel file = FileChannel.open(
                file(sandboxId, commandId),
                StandardOpenOption.CREATE,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE);
        long end = 0;
        ByteBuffer header = ByteBuffer.allocate(Frame.HEADER_BYTES);
        while (file.read(header.clear(), end) == Frame.HEADER_BYTES
                && header.getInt(1) > 0
                && end + Frame.HEADER_BYTES + header.getInt(1) <= file.size()) {
            end += Frame.HEADER_BYTES + header.getInt(1);
        }
        return file.truncate(end).position(end);
    }

    /** Returns when the command's file would survive a power loss. */
    void force(String sandboxId, FileChannel file) throws IOException {
        file.force(false);
        for (Path parent : List.of(folder(sandboxId), root)) {
            try (FileChannel directory = FileChannel.open(parent)) {
                directory.force(true);
            }
        }
    }

    /** The room that the output of the sandbox's commands takes. */
    long bytes(String sandboxId) {
        return Arrays.stream(requireNonNullElse(folder(sandboxId).toFile().listFiles(), new File[0]))
                .mapToLong(file -> file.length() + BLOCK_BYTES)
                .sum();
    }

    long freeBytes() {
        return requireNonNull(root.getParent()).toFile().getUsableSpace();
    }

    void delete(String sandboxId) throws IOException {
        Folders.delete(folder(sandboxId));
    }
}
