package dev.glovebox.machine;

/**
 * A built base image, and how commands run in it.
 *
 * @param id names this one build for ever: a disk only makes sense over the build that it was written on
 */
public record Image(String id, String user, int uid, int gid, String home, String directory, String path) {}
