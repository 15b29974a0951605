package dev.glovebox.store;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

public final class TokenTable {
    private final Database database;

    TokenTable(Database database) {
        this.database = database;
    }

    public void insert(Token token) {
        database.execute(
                "INSERT INTO tokens (id, team, project, label, scopes, created_at, expires_at, end_user) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                token.id(),
                token.project().team(),
                token.project().name(),
                token.label(),
                String.join(" ", token.scopes()),
                token.createdAt().toEpochMilli(),
                token.expiresAt() == null ? null : token.expiresAt().toEpochMilli(),
                token.user());
    }

    public Optional<Token> find(String id) {
        return database.selectOne((row, _) -> read(row), "SELECT * FROM tokens WHERE id = ?", id);
    }

    public List<Token> all() {
        return database.select((row, _) -> read(row), "SELECT * FROM tokens ORDER BY created_at, id");
    }

    /** Those that have, or had, a token, a sandbox, a worker or settings. */
    public List<Project> projects() {
        return database.select((row, _) -> Columns.project(row), """
        SELECT team, project FROM tokens UNION SELECT team, project FROM usage_days UNION SELECT team, project FROM workers
        UNION SELECT team, project FROM plans ORDER BY 1, 2 LIMIT 10000""");
    }

    public Page<Token> list(Project project, Page.Request request) {
        List<Token> rows = database.query(handle -> handle.createQuery(
                        "SELECT * FROM tokens WHERE team = :team AND project = :project" + request.clause("created_at"))
                .bindMap(Columns.bindings(project))
                .bindMap(request.bindings())
                .map((row, _) -> read(row))
                .list());
        return request.page(
                rows, token -> new Page.Position(Long.toString(token.createdAt().toEpochMilli()), token.id()));
    }

    /** Returns whether there is such a token. */
    public boolean revoke(String id, Instant now) {
        return database.query(handle -> handle.execute(
                        "UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE id = ?", now.toEpochMilli(), id))
                == 1;
    }

    private static Token read(ResultSet row) throws SQLException {
        String scopes = row.getString("scopes");
        return new Token(
                row.getString("id"),
                Columns.project(row),
                row.getString("label"),
                scopes.isEmpty() ? List.of() : List.of(scopes.split(" ")),
                Columns.instant(row, "created_at"),
                Columns.optionalInstant(row, "expires_at"),
                Columns.optionalInstant(row, "revoked_at"),
                row.getString("end_user"));
    }
}
