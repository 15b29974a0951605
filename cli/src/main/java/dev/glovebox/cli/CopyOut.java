package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.machine.DataSize;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Copies a file or directory out of a sandbox. The guest chooses every name and byte, so only plain files and
 * directories are made, only beneath the destination, and never through a link.
 */
final class CopyOut {
    private static final int MAX_ENTRIES = 1_000_000;
    private static final int MAX_LISTING_BYTES = 64 * 1024 * 1024;
    private static final int MAX_MESSAGE_BYTES = 1000;
    private static final DataSize MAX_CONTENT = DataSize.parse("32G");
    /** Each record is a type letter, a mode, a space and a name relative to the path. */
    private static final Pattern RECORD = Pattern.compile("(?s)(.)([0-7]{1,4}) (.*)");

    private final RemoteSandbox sandbox;
    private final CopyProgress progress;
    private long copiedBytes;

    CopyOut(RemoteSandbox sandbox, CopyProgress progress) {
        this.progress = progress;
        this.sandbox = sandbox;
    }

    void copy(Transfer transfer) throws IOException, InterruptedException {
        String source = transfer.source().startsWith("/") ? transfer.source() : "./" + transfer.source();
        Path root = Path.of(transfer.target());
        for (String record : list(source)) {
            Matcher entry = RECORD.matcher(record);
            if (!entry.matches()) {
                throw new IOException("the sandbox's listing of " + transfer.source() + " makes no sense");
            }
            String name = entry.group(3);
            boolean fileIntoDirectory = name.isEmpty() && entry.group(1).equals("f") && Files.isDirectory(root);
            Path target = fileIntoDirectory
                    ? Path.of(transfer.intoDirectory().target())
                    : beneath(name.isEmpty() && Files.isRegularFile(root) ? root.toRealPath() : root, name);
            switch (entry.group(1)) {
                case "d" -> Files.createDirectories(target);
                case "f" ->
                    save(name.isEmpty() ? source : source + "/" + name, target, Integer.parseInt(entry.group(2), 8));
                default ->
                    Glovebox.say("not copying " + printable(target.toString()) + ", which is not a file or directory");
            }
        }
    }

    /** The root is the user's choice, and may be a link. Nothing below it may. */
    static Path beneath(Path root, String name) throws IOException {
        Path path = root;
        for (String part : name.isEmpty() ? new String[0] : name.split("/", -1)) {
            if (part.isEmpty()
                    || part.equals(".")
                    || part.equals("..")
                    || !part.equals(String.valueOf(Path.of(part).getFileName()))) {
                throw new IOException("the sandbox listed a name that leads outside the output: " + printable(name));
            }
            path = path.resolve(part);
            if (Files.isSymbolicLink(path)) {
                throw new IOException("refusing to write through the link " + printable(path.toString()));
            }
        }
        return path;
    }

    private List<String> list(String source) throws IOException, InterruptedException {
        ByteArrayOutputStream listing = new Bounded(MAX_LISTING_BYTES);
        ByteArrayOutputStream errors = new Bounded(MAX_MESSAGE_BYTES);
        if (sandbox.start(List.of("/usr/bin/find", "-H", source, "-printf", "%y%m %P\\0"), false, null)
                        .await(listing, errors)
                        .exitCode()
                != 0) {
            throw new IOException("cannot copy the output: "
                    + printable(errors.toString(UTF_8)
                            .replace("/usr/bin/find: ", "")
                            .strip()));
        }
        List<String> records = List.of(listing.toString(UTF_8).split("\0", MAX_ENTRIES + 1));
        if (!records.getLast().isEmpty() || listing.size() >= MAX_LISTING_BYTES) {
            throw new IOException("an output may have at most " + MAX_ENTRIES + " files, with "
                    + new DataSize(MAX_LISTING_BYTES) + " of names");
        }
        return records.subList(0, records.size() - 1);
    }

    /** An earlier file of that name stays until the new one is whole. If either is private, the result is. */
    private void save(String source, Path target, int mode) throws IOException, InterruptedException {
        if (Files.isDirectory(target)) {
            throw new IOException(printable(target.toString()) + " is a directory");
        }
        if (Files.exists(target) && !Files.isRegularFile(target)) {
            // Such as /dev/null, which must not be replaced.
            try (OutputStream out = Files.newOutputStream(target)) {
                download(source, out);
            }
            return;
        }
        Path draft = Files.createDirectories(
                        requireNonNull(target.toAbsolutePath().getParent()))
                .resolve(".glovebox-" + UUID.randomUUID());
        try {
            try (OutputStream out = Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW)) {
                if (draft.getFileSystem().supportedFileAttributeViews().contains("posix")
                        && ((mode & 0044) == 0
                                || (Files.exists(target)
                                        && !Files.getPosixFilePermissions(target)
                                                .contains(PosixFilePermission.OTHERS_READ)))) {
                    Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-------"));
                }
                download(source, out);
            }
            draft.toFile().setExecutable((mode & 0100) != 0);
            Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
            progress.file();
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private void download(String source, OutputStream out) throws IOException, InterruptedException {
        try (InputStream in = sandbox.read(source)) {
            byte[] buffer = new byte[64 * 1024];
            for (int length; (length = in.read(buffer)) >= 0; ) {
                copiedBytes += length;
                if (copiedBytes > MAX_CONTENT.bytes()) {
                    throw new IOException("the outputs may have at most " + MAX_CONTENT + " together");
                }
                out.write(buffer, 0, length);
                progress.add(length);
            }
        }
    }

    private static String printable(String text) {
        return text.replaceAll("\\p{Cc}", "?");
    }

    /** Keeps the first bytes, and drops the rest. */
    private static final class Bounded extends ByteArrayOutputStream {
        private final int limit;

        Bounded(int limit) {
            this.limit = limit;
        }

        @Override
        public synchronized void write(byte[] bytes, int offset, int length) {
            super.write(bytes, offset, Math.min(length, limit - size()));
        }
    }
}
