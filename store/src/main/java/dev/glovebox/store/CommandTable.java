package dev.glovebox.store;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

public final class CommandTable {
    private final Database database;

    CommandTable(Database database) {
        this.database = database;
    }

    public void insert(Command command) {
        database.execute(
                """
                INSERT INTO commands (id, session_id, program, arguments, directory, with_stdin, timeout, started_at)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
                command.id(),
                command.sessionId(),
                command.program(),
                Columns.json(command.arguments()),
                command.directory(),
                command.withStdin(),
                command.timeout() == null ? null : command.timeout().toMillis(),
                command.startedAt().toEpochMilli());
    }

    public Optional<Command> find(String sessionId, String id) {
        return select("id = ?", sessionId, id).stream().findFirst();
    }

    /** The session's next commands in the order of their ids, which is that of their age. */
    public List<Command> after(String sessionId, String id, int limit) {
        return select("id > ? ORDER BY id LIMIT ?", sessionId, id, limit);
    }

    public Optional<String> idBeforeLatest(String sessionId, int count) {
        return database.selectOne(
                (row, _) -> row.getString(1),
                "SELECT id FROM commands WHERE session_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?",
                sessionId,
                count);
    }

    public List<Command.Handle> unfinished(String sessionId) {
        return database.query(handle -> handle.select(
                        "SELECT id, started_at, timeout FROM commands WHERE session_id = ? AND finished_at IS NULL",
                        sessionId)
                .map((row, _) -> new Command.Handle(
                        row.getString("id"),
                        Columns.instant(row, "started_at"),
                        Columns.optionalDuration(row, "timeout")))
                .list());
    }

    public void finish(String id, Command.Outcome outcome) {
        database.change(handle -> handle.createUpdate(
                        "UPDATE commands SET finished_at = :now, exit_code = :code, limit_name = :limit, note = :note WHERE id = :id")
                .bind("id", id)
                .bind("now", outcome.finishedAt().toEpochMilli())
                .bind("code", outcome.exitCode())
                .bindMap(Columns.bindings(outcome.notice()))
                .execute());
    }

    public void delete(String id) {
        database.execute("DELETE FROM commands WHERE id = ?", id);
    }

    private List<Command> select(String condition, Object... values) {
        return database.select(
                (row, _) -> read(row), "SELECT * FROM commands WHERE session_id = ? AND " + condition, values);
    }

    private static Command read(ResultSet row) throws SQLException {
        Instant finishedAt = Columns.optionalInstant(row, "finished_at");
        return new Command(
                row.getString("id"),
                row.getString("session_id"),
                row.getString("program"),
                List.of(Columns.fromJson(row, "arguments", String[].class)),
                row.getString("directory"),
                row.getBoolean("with_stdin"),
                Columns.optionalDuration(row, "timeout"),
                Columns.instant(row, "started_at"),
                finishedAt == null
                        ? null
                        : new Command.Outcome(row.getInt("exit_code"), finishedAt, Columns.notice(row)));
    }
}
