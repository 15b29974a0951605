#include "wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

bool read_fully(int fd, void *buffer, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = read(fd, (uint8_t *)buffer + done, length - done);
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool write_fully(int fd, const void *buffer, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(fd, (const uint8_t *)buffer + done, length - done);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

static uint32_t get_u32(const uint8_t *from) {
    return (uint32_t)from[0] << 24 | (uint32_t)from[1] << 16 | (uint32_t)from[2] << 8 | from[3];
}

bool frame_read(int fd, struct frame *frame) {
    uint8_t header[HEADER_BYTES];
    *frame = (struct frame){0};
    if (!read_fully(fd, header, sizeof header) || get_u32(header + 1) > MAX_FRAME_BYTES) {
        return false;
    }
    frame->type = header[0];
    frame->length = get_u32(header + 1);
    frame->bytes = malloc(frame->length + 1);
    if (frame->bytes == NULL || !read_fully(fd, frame->bytes, frame->length)) {
        frame_free(frame);
        return false;
    }
    return true;
}

void frame_free(struct frame *frame) {
    free(frame->bytes);
    *frame = (struct frame){0};
}

const uint8_t *take_bytes(struct frame *frame, size_t length) {
    if (frame->malformed || length > frame->length - frame->position) {
        frame->malformed = true;
        return NULL;
    }
    frame->position += length;
    return frame->bytes + frame->position - length;
}

uint32_t take_u32(struct frame *frame) {
    const uint8_t *bytes = take_bytes(frame, 4);
    return bytes == NULL ? 0 : get_u32(bytes);
}

uint64_t take_u64(struct frame *frame) {
    uint64_t high = take_u32(frame);
    return high << 32 | take_u32(frame);
}

const char *take_string(struct frame *frame) {
    const uint8_t *start = frame->bytes + frame->position;
    const uint8_t *end = memchr(start, 0, frame->length - frame->position);
    if (end == NULL || take_bytes(frame, (size_t)(end - start) + 1) == NULL) {
        frame->malformed = true;
        return "";
    }
    return (const char *)start;
}

char **take_strings(struct frame *frame) {
    size_t count = take_u32(frame);
    char **strings = count > frame->length - frame->position ? NULL : calloc(count + 1, sizeof *strings);
    if (strings == NULL) {
        frame->malformed = true;
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        strings[i] = (char *)take_string(frame);
    }
    return strings;
}

void put_u32(uint8_t *to, uint32_t value) {
    for (int i = 0; i < 4; i++) {
        to[i] = (uint8_t)(value >> (24 - 8 * i));
    }
}

void put_header(uint8_t *to, enum frame_type type, size_t length) {
    to[0] = (uint8_t)type;
    put_u32(to + 1, (uint32_t)length);
}

bool frame_write(int fd, enum frame_type type, const void *payload, size_t length) {
    uint8_t header[HEADER_BYTES];
    put_header(header, type, length);
    struct iovec parts[] = {{header, sizeof header}, {(void *)payload, length}};
    ssize_t count = writev(fd, parts, 2);
    if (count < 0 && errno != EINTR) {
        return false;
    }
    size_t done = count < 0 ? 0 : (size_t)count;
    if (done < sizeof header) {
        return write_fully(fd, header + done, sizeof header - done) && write_fully(fd, payload, length);
    }
    done -= sizeof header;
    return done == length || write_fully(fd, (const uint8_t *)payload + done, length - done);
}

bool reply_ok(int fd) {
    return frame_write(fd, FRAME_OK, NULL, 0);
}

bool reply_error(int fd, int error, const char *step) {
    uint8_t payload[36];
    size_t length = strnlen(step, sizeof payload - 4);
    put_u32(payload, (uint32_t)error);
    memcpy(payload + 4, step, length);
    return frame_write(fd, FRAME_ERROR, payload, 4 + length);
}
