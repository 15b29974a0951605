package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.agent.DirectoryEntry;
import dev.glovebox.sandboxes.agent.FileLink;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.audit.AuditTrail;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Comparator;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/**
 * The files of a running session, with its default user's rights. The guest opens every path; the host opens none.
 * A relative path starts at the given directory, which starts at the sandbox's working directory. What a call has
 * written is on the disk when it returns.
 */
public final class GuestFiles {
    private static final int DIRECTORY_MODE = 0755;
    private static final int FILE_MODE = 0644;
    private static final int ENTRIES_RECORDED = 100;
    private static final int ENTRIES_LISTED = 5000;

    /** @param truncated whether the directory has more, of which these are any */
    public record Listing(String path, List<DirectoryEntry> entries, boolean truncated) {}

    private final LiveSession live;
    private final Limits limits;

    GuestFiles(LiveSession live, Limits limits) {
        this.live = live;
        this.limits = limits;
    }

    public InputStream read(String directory, String path) {
        String resolved = resolve(directory, path);
        FileLink files = live.agent().files(live.user());
        try {
            InputStream content = files.read(resolved);
            live.trail().allowed(AuditTrail.Kind.FILE, "read " + resolved);
            return content;
        } catch (IOException e) {
            files.close();
            throw readFailure("read", resolved, e);
        } catch (RuntimeException e) {
            files.close();
            throw e;
        }
    }

    /** Directories first, and then by name. */
    public Listing list(String directory, String path) {
        String resolved = resolve(directory, path);
        try (FileLink files = live.agent().files(live.user())) {
            List<DirectoryEntry> entries = files.list(resolved, ENTRIES_LISTED + 1);
            live.trail().allowed(AuditTrail.Kind.FILE, "listed " + resolved);
            return new Listing(
                    resolved,
                    entries.stream()
                            .sorted(Comparator.comparing((DirectoryEntry entry) -> !entry.isDirectory())
                                    .thenComparing(DirectoryEntry::name, String.CASE_INSENSITIVE_ORDER))
                            .limit(ENTRIES_LISTED)
                            .toList(),
                    entries.size() > ENTRIES_LISTED);
        } catch (IOException e) {
            if (e instanceof GuestError error && error.errno() == GuestError.ENOSYS) {
                throw new ApiException(
                        ErrorCode.UNSUPPORTED,
                        "an earlier release started this session; stop and resume it to list its files");
            }
            throw readFailure("list", resolved, e);
        }
    }

    /** Makes its parents too. */
    public void write(String directory, String path, byte[] content) {
        String resolved = resolve(directory, path);
        try (FileLink files = live.agent().files(live.user())) {
            files.write(resolved, FILE_MODE, content.length, new ByteArrayInputStream(content));
            files.commit();
            live.trail().allowed(AuditTrail.Kind.FILE, "wrote %s (%d bytes)".formatted(resolved, content.length));
        } catch (IOException e) {
            throw failure("write '" + resolved + "'", e);
        }
    }

    public void makeDirectory(String directory, String path, boolean withParents) {
        String resolved = resolve(directory, path);
        try (FileLink files = live.agent().files(live.user())) {
            files.makeDirectory(resolved, DIRECTORY_MODE, withParents);
            files.commit();
            live.trail().allowed(AuditTrail.Kind.FILE, "made the directory " + resolved);
        } catch (IOException e) {
            throw failure("make the directory '" + resolved + "'", e);
        }
    }

    /** Unpacks a tar archive, gzipped or not. After a failure, the entries before it have been written. */
    public void unpack(String directory, InputStream archive) {
        String action = "write files";
        int entries = 0;
        try (Upload upload = new Upload(archive, limits.guest().disk());
                FileLink files = live.agent().files(live.user())) {
            for (TarArchiveEntry entry; (entry = upload.next()) != null; ) {
                String path = resolve(directory, entry.getName());
                int mode = entry.getMode() & 07777;
                action = "write '" + path + "'";
                if (entry.isDirectory()) {
                    // The owner must be able to fill it.
                    files.makeDirectory(path, mode | 0700, true);
                } else if (entry.isSymbolicLink()) {
                    Checks.path("", entry.getLinkName());
                    files.link(path, entry.getLinkName(), true);
                } else if (entry.isLink()) {
                    files.link(path, resolve(directory, entry.getLinkName()), false);
                } else {
                    files.write(path, mode, entry.getSize(), upload.content());
                }
                if (++entries <= ENTRIES_RECORDED) {
                    live.trail().allowed(AuditTrail.Kind.FILE, "wrote %s (%d bytes)".formatted(path, entry.getSize()));
                }
            }
            action = "save the files to disk";
            files.commit();
        } catch (IOException e) {
            throw failure(action, e);
        } finally {
            if (entries > ENTRIES_RECORDED) {
                live.trail()
                        .allowed(
                                AuditTrail.Kind.FILE,
                                "wrote " + (entries - ENTRIES_RECORDED) + " more entries of the same archive");
            }
        }
    }

    private String resolve(String directory, String path) {
        return Checks.path(Checks.path(live.image().directory(), directory), path);
    }

    private ApiException readFailure(String verb, String path, IOException cause) {
        if (cause instanceof GuestError error
                && (error.errno() == GuestError.ENOENT || error.errno() == GuestError.ENOTDIR)) {
            live.trail().failed(AuditTrail.Kind.FILE, verb + " " + path + ": " + cause.getMessage());
            return new ApiException(
                    ErrorCode.FILE_NOT_FOUND, "cannot %s '%s': %s".formatted(verb, path, cause.getMessage()), cause);
        }
        return failure(verb + " '" + path + "'", cause);
    }

    private ApiException failure(String action, IOException cause) {
        live.trail().failed(AuditTrail.Kind.FILE, action + ": " + cause.getMessage());
        if (!(cause instanceof GuestError error)) {
            return live.unreachable(action, cause);
        }
        String message = "cannot " + action + ": " + error.getMessage();
        return error.errno() == GuestError.ENOSPC
                ? new ApiException(
                        ErrorCode.LIMIT_REACHED,
                        message + "; " + limits.diskReached().message())
                : new ApiException(ErrorCode.FILE_ERROR, message);
    }
}
