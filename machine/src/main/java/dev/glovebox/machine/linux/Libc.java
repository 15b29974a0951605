package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.invoke.MethodHandle;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Calls into the C library, for what Java has no API for.
 *
 * <p>Why the calls are sound: on x86-64 every function used here takes at most seven integers or pointers, and ignores
 * any extra ones, so one signature serves all. Pointer arguments are strings copied into memory that outlives the call,
 * or segments that the caller has sized for the structure that the call reads or writes.
 */
final class Libc {
    private static final int MAX_ARGUMENTS = 7;
    private static final Linker LINKER = Linker.nativeLinker();
    private static final StructLayout CALL_STATE = Linker.Option.captureStateLayout();
    private static final long ERRNO = CALL_STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));
    private static final Map<String, MemorySegment> FUNCTIONS = new ConcurrentHashMap<>();
    private static final MethodHandle CALL = LINKER.downcallHandle(
            FunctionDescriptor.of(
                    JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
            Linker.Option.captureCallState("errno"),
            Linker.Option.firstVariadicArg(1));

    private record Result(long value, int errno) {}

    private Libc() {}

    /** For functions whose result fits an int, with -1 and errno for failure. Repeats an interrupted call. */
    static int call(String step, String function, @Nullable Object... arguments) throws ErrnoException {
        while (true) {
            Result result = invoke(function, arguments);
            if ((int) result.value() != -1) {
                return (int) result.value();
            }
            if (result.errno() != ErrnoException.EINTR) {
                throw failure(step, result.errno());
            }
        }
    }

    /** For lseek, whose result may not fit an int. Returns -1 for the one error that is an answer. */
    static long callForOffset(String step, String function, int answer, @Nullable Object... arguments)
            throws ErrnoException {
        Result result = invoke(function, arguments);
        if (result.value() == -1 && result.errno() != answer) {
            throw failure(step, result.errno());
        }
        return result.value();
    }

    /** For functions that return an error number. */
    static void callForError(String step, String function, @Nullable Object... arguments) throws ErrnoException {
        int error = (int) invoke(function, arguments).value();
        if (error != 0) {
            throw failure(step, error);
        }
    }

    static int callUnchecked(String function, @Nullable Object... arguments) {
        return (int) invoke(function, arguments).value();
    }

    private static ErrnoException failure(String step, int errno) {
        // strerror returns a NUL-terminated string that stays valid on this thread.
        String text = MemorySegment.ofAddress(invoke("strerror", errno).value())
                .reinterpret(1024)
                .getString(0);
        return new ErrnoException(step, errno, text.toLowerCase(Locale.ROOT));
    }

    private static Result invoke(String function, @Nullable Object... arguments) {
        MemorySegment address = FUNCTIONS.computeIfAbsent(function, LINKER.defaultLookup()::findOrThrow);
        try (Arena arena = Arena.ofConfined()) {
            long[] words = new long[MAX_ARGUMENTS];
            for (int i = 0; i < arguments.length; i++) {
                words[i] = switch (arguments[i]) {
                    case null -> 0;
                    case Number number -> number.longValue();
                    case Descriptor descriptor -> descriptor.number();
                    case MemorySegment segment -> segment.address();
                    case Object text -> arena.allocateFrom(text.toString()).address();
                };
            }
            MemorySegment state = arena.allocate(CALL_STATE);
            long value = (long) CALL.invokeExact(
                    address, state, words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
            return new Result(value, state.get(JAVA_INT, ERRNO));
        } catch (Throwable e) {
            throw new IllegalStateException("cannot call " + function, e);
        }
    }
}
