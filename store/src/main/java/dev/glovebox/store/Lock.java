package dev.glovebox.store;

/**
 * What a transaction keeps others from changing until it ends. On PostgreSQL transactions run side by side, and each
 * statement sees what was committed before it, so one that reads and then writes must hold the lock of what it read. On
 * SQLite transactions take turns anyway.
 *
 * <p>A transaction that needs several takes them in their order, by kind and then by name, so none can wait for another
 * in a circle. It may take one that it holds again.
 */
public record Lock(Kind kind, String name) implements Comparable<Lock> {
    public enum Kind {
        IDEMPOTENCY_KEY,
        CONSOLE_HOLDER,
        PROJECT,
        NETWORKS,
        WORKER,
        SANDBOX,
        DISK,
        FORGOTTEN_DISKS,
        CHUNKS,
        TRASH,
        STORAGE_METER,
        LEDGER,
        INSTALLATION
    }

    static final Lock NETWORKS = new Lock(Kind.NETWORKS, "");
    static final Lock FORGOTTEN_DISKS = new Lock(Kind.FORGOTTEN_DISKS, "");
    static final Lock TRASH = new Lock(Kind.TRASH, "");
    static final Lock STORAGE_METER = new Lock(Kind.STORAGE_METER, "");
    static final Lock INSTALLATION = new Lock(Kind.INSTALLATION, "");

    /** Its quotas, names, settings and variables, and those of its annex. */
    public static Lock project(Project project) {
        return new Lock(Kind.PROJECT, name(project.principal()));
    }

    /** Its versions, states, rows, mirrored pages and deliveries. */
    public static Lock worker(String id) {
        return new Lock(Kind.WORKER, id);
    }

    /** Its record, sessions and snapshots, and which drives it writes. */
    public static Lock sandbox(String id) {
        return new Lock(Kind.SANDBOX, id);
    }

    /** Whether a record refers to it, or it is loose. */
    public static Lock disk(String id) {
        return new Lock(Kind.DISK, id);
    }

    /** Which objects the disks of one scope need. */
    static Lock chunks(String scope) {
        return new Lock(Kind.CHUNKS, scope);
    }

    static Lock ledger(Project project) {
        return new Lock(Kind.LEDGER, name(project.principal()));
    }

    static Lock idempotencyKey(Project project, String key) {
        return new Lock(Kind.IDEMPOTENCY_KEY, name(project) + " " + key);
    }

    static Lock consoleHolder(String holder) {
        return new Lock(Kind.CONSOLE_HOLDER, holder);
    }

    @Override
    public int compareTo(Lock other) {
        return kind != other.kind ? kind.compareTo(other.kind) : name.compareTo(other.name);
    }

    private static String name(Project project) {
        return project.team() + " " + project.name();
    }
}
