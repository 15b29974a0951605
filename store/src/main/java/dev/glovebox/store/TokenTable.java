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
