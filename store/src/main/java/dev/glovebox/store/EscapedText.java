package dev.glovebox.store;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.HexFormat;

/**
 * Lets PostgreSQL hold any Java string, although its text has no NUL and no lone surrogate. NUL is stored as the
 * characters 1 1, and 1 as 1 2, which keeps order and prefixes. A lone surrogate, or U+FFFF, is stored as U+FFFF and four
 * hexadecimal digits, which JSON allows.
 */
final class EscapedText {
    private static final char LOW = 1;
    private static final char HIGH = 0xffff;

    private EscapedText() {}

    /** Escapes every parameter and unescapes every column, so that no query can forget to. */
    static Connection over(Connection connection) {
        return (Connection) wrap(Connection.class, connection);
    }

    static String escape(String text) {
        if (text.chars().noneMatch(c -> c <= LOW || c == HIGH || Character.isSurrogate((char) c))) {
            return text;
        }
        StringBuilder escaped = new StringBuilder();
        text.codePoints().forEach(c -> {
            if (c <= LOW) {
                escaped.append(LOW).append((char) (c + 1));
            } else if (c == HIGH || Character.getType(c) == Character.SURROGATE) {
                escaped.append(HIGH).append(Integer.toHexString(c));
            } else {
                escaped.appendCodePoint(c);
            }
        });
        return escaped.toString();
    }

    static String unescape(String stored) {
        if (stored.indexOf(LOW) < 0 && stored.indexOf(HIGH) < 0) {
            return stored;
        }
        StringBuilder text = new StringBuilder();
        for (int at = 0; at < stored.length(); ) {
            char c = stored.charAt(at++);
            if (c == LOW) {
                text.append((char) (stored.charAt(at++) - 1));
            } else if (c == HIGH) {
                text.append((char) HexFormat.fromHexDigits(stored, at, at + 4));
                at += 4;
            } else {
                text.append(c);
            }
        }
        return text.toString();
    }

    private static Object wrap(Class<?> type, Object target) {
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
