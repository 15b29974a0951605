package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.workers.Json;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.Marker;
import org.slf4j.event.KeyValuePair;
import org.slf4j.event.Level;
import org.slf4j.event.LoggingEvent;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPLogger;
import org.slf4j.helpers.NOPMDCAdapter;
import org.slf4j.spi.LoggingEventAware;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/** Writes the log to stderr, one JSON object a line. A reader that stalls costs lines, and never holds up a request. */
public final class JsonLogs implements SLF4JServiceProvider {
    private static final BlockingQueue<String> LINES = new ArrayBlockingQueue<>(4096);
    private static final AtomicLong DROPPED = new AtomicLong();

    /** Gives what is waiting a moment to be written. */
    public static void flush() {
        for (int waits = 0; waits < 100 && !LINES.isEmpty(); waits++) {
            LockSupport.parkNanos(Duration.ofMillis(5).toNanos());
        }
    }

    @Override
    public void initialize() {
        Thread.ofPlatform().name("log").daemon().start(() -> {
            try {
                while (true) {
                    System.err.println(LINES.take());
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
    }

    @Override
    public ILoggerFactory getLoggerFactory() {
        // Javalin's start-up failures are reported in fewer words, and MCP logs each caller's bad message as an error.
        return name ->
                name.matches("io\\.(javalin|modelcontextprotocol).*") ? NOPLogger.NOP_LOGGER : new JsonLogger(name);
    }

    @Override
    public IMarkerFactory getMarkerFactory() {
        return new BasicMarkerFactory();
    }

    @Override
    public MDCAdapter getMDCAdapter() {
        return new NOPMDCAdapter();
    }

    @Override
    public String getRequestedApiVersion() {
        return "2.0";
    }

    private static final class JsonLogger extends LegacyAbstractLogger implements LoggingEventAware {
        JsonLogger(String name) {
            this.name = name;
        }

        @Override
        public boolean isTraceEnabled() {
            return false;
        }

        @Override
        public boolean isDebugEnabled() {
            return false;
        }

        @Override
        public boolean isInfoEnabled() {
            return name.startsWith("dev.glovebox");
        }

        @Override
        public boolean isWarnEnabled() {
            return true;
        }

        @Override
        public boolean isErrorEnabled() {
            return true;
        }

        @Override
        protected @Nullable String getFullyQualifiedCallerName() {
            return null;
        }

        @Override
        public void log(LoggingEvent event) {
            write(
                    event.getLevel(),
                    MessageFormatter.basicArrayFormat(event.getMessage(), event.getArgumentArray()),
                    requireNonNullElse(event.getKeyValuePairs(), List.of()),
                    event.getThrowable());
        }

        @Override
        protected void handleNormalizedLoggingCall(
                Level level,
                @Nullable Marker marker,
                String pattern,
                Object @Nullable [] arguments,
                @Nullable Throwable cause) {
            write(level, MessageFormatter.basicArrayFormat(pattern, arguments), List.of(), cause);
        }

        private void write(Level level, String message, List<KeyValuePair> fields, @Nullable Throwable cause) {
            ObjectNode line = Wire.object()
                    .put(
                            "time",
                            InstantSource.system()
                                    .instant()
                                    .truncatedTo(ChronoUnit.MILLIS)
                                    .toString())
                    .put("level", level.name())
                    .put("logger", name.substring(name.lastIndexOf('.') + 1))
                    .put("message", message);
            if (RequestLog.CURRENT.isBound()) {
                line.put("requestId", RequestLog.CURRENT.get());
            }
            fields.forEach(field -> line.putPOJO(field.key, field.value));
            if (cause != null) {
                StringWriter trace = new StringWriter();
                cause.printStackTrace(new PrintWriter(trace));
                line.put("exception", Json.brief(trace.toString(), 8000));
            }
            long dropped = DROPPED.getAndSet(0);
            if (!LINES.offer((dropped == 0 ? line : line.put("droppedBefore", dropped)).toString())) {
                DROPPED.addAndGet(dropped + 1);
            }
        }
    }
}
