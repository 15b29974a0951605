package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.agent.FileLink;
import dev.glovebox.sandboxes.agent.GuestError;
import java.io.IOException;
import java.io.InputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/**
 * The files of a running session, with its default user's rights. The guest opens every path; the host opens none.
 * A relative path starts at the given directory, which starts at the sandbox's working directory.
 */
public final class GuestFiles {
    private static final int DIRECTORY_MODE = 0755;

    private final LiveSession live;
    private final Limits limits;

    GuestFiles(LiveSession live, Limits limits) {
        this.live = live;
        this.limits = limits;
    }

    public InputStream read(String directory, String path) {
        String resolved = resolve(directory, path);
        FileLink files = null;
        try {
            files = live.agent().files(live.user());
            return files.read(resolved);
        } catch (IOException e) {
            if (files != null) {
                files.close();
            }
            if (e instanceof GuestError error
                    && (error.errno() == GuestError.ENOENT || error.errno() == GuestError.ENOTDIR)) {
                throw new ApiException(
                        ErrorCode.FILE_NOT_FOUND, "cannot read '%s': %s".formatted(resolved, e.getMessage()), e);
            }
            throw failure("read '" + resolved + "'", e);
        }
    }

    public void makeDirectory(String directory, String path, boolean withParents) {
        String resolved = resolve(directory, path);
        try (FileLink files = live.agent().files(live.user())) {
            files.makeDirectory(resolved, DIRECTORY_MODE, withParents);
        } catch (IOException e) {
            throw failure("make the directory '" + resolved + "'", e);
        }
    }

    /** Unpacks a tar archive, gzipped or not. After a failure, the entries before it have been written. */
    public void unpack(String directory, InputStream archive) {
        String action = "write files";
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
                    files.write(path, mode, upload.content());
                }
            }
        } catch (IOException e) {
            throw failure(action, e);
        }
    }

    private String resolve(String directory, String path) {
        return Checks.path(Checks.path(live.image().directory(), directory), path);
    }

    private ApiException failure(String action, IOException cause) {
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
