package dev.glovebox.store;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * Lets a database hold any Java string, although UTF-8 has no lone surrogate and PostgreSQL's text no NUL. A lone surrogate
 * is stored as U+FFFF and four hexadecimal digits, which JSON allows, and so is U+FFFF itself. NUL is stored as the
 * characters 1 1, and 1 as 1 2, which keeps order and prefixes.
 */
enum EscapedText {
    POSTGRESQL("[\\x00\\x01\\uffff\\p{Cs}]", "\\x01[\\x01\\x02]|\\uffff[0-9a-f]{4}"),
    /** U+FFFF is escaped only before what looks like an escape, since files may hold it from before there were any. */
    SQLITE("\\p{Cs}|\\uffff(?=ffff|d[89a-f][0-9a-f]{2})", "\\uffff(?:ffff|d[89a-f][0-9a-f]{2})");

    private static final char LOW = 1;
    private static final char HIGH = 0xffff;

    private final Pattern unstorable;
    private final Pattern escapes;

    EscapedText(String unstorable, String escapes) {
        this.unstorable = Pattern.compile(unstorable);
        this.escapes = Pattern.compile(escapes);
    }

    /** Escapes every parameter and unescapes every column, so that no query can forget to. */
    Connection over(Connection connection) {
        return (Connection) wrap(Connection.class, connection);
    }

    String escape(String text) {
        if (text.chars().noneMatch(c -> c <= LOW || c == HIGH || Character.isSurrogate((char) c))) {
            return text;
        }
        return unstorable.matcher(text).replaceAll(found -> {
            char c = found.group().charAt(0);
            return c <= LOW ? String.valueOf(LOW) + (char) (c + 1) : HIGH + Integer.toHexString(c);
        });
    }

    String unescape(String stored) {
        if (stored.indexOf(LOW) < 0 && stored.indexOf(HIGH) < 0) {
            return stored;
        }
        return escapes.matcher(stored).replaceAll(found -> {
            String escape = found.group();
            return Character.toString(
                    escape.charAt(0) == LOW ? escape.charAt(1) - 1 : HexFormat.fromHexDigits(escape, 1, 5));
        });
    }

    private Object wrap(Class<?> type, Object target) {
        return Proxy.newProxyInstance(
                EscapedText.class.getClassLoader(), new Class<?>[] {type}, (_, method, arguments) -> {
                    if (type == PreparedStatement.class
                            && method.getName().startsWith("set")
                            && arguments.length > 1
                            && arguments[1] instanceof String text) {
                        arguments[1] = escape(text);
                    }
                    Object result;
                    try {
                        result = method.invoke(target, arguments);
                    } catch (InvocationTargetException e) {
                        throw requireNonNull(e.getCause());
                    }
                    Class<?> returned = method.getReturnType();
                    if (result != null && (returned == ResultSet.class || Statement.class.isAssignableFrom(returned))) {
                        return wrap(returned, result);
                    }
                    return type == ResultSet.class && result instanceof String text ? unescape(text) : result;
                });
    }
}
