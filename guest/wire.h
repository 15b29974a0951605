// Version 1 of the agent's protocol, which docs/architecture.md describes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROTOCOL_MAGIC "GBX\x01"
#define AGENT_PORT 26661
#define KEY_BYTES 32
#define MAX_DRIVES 4
#define HEADER_BYTES 5
#define CHUNK_BYTES (64 * 1024)
#define MAX_FRAME_BYTES (4 * 1024 * 1024)

enum frame_type {
    FRAME_STDOUT = 1,
    FRAME_STDERR = 2,
    FRAME_EXIT = 3,
    FRAME_OK = 4,
    FRAME_ERROR = 5,
    FRAME_DATA = 6,
    FRAME_END = 7,
    FRAME_RESIZE = 8,
    FRAME_SUSPEND = 9,
    OP_CONFIGURE = 16,
    OP_START = 17,
    OP_ATTACH = 18,
    OP_SIGNAL = 19,
    OP_STDIN = 20,
    OP_FILES = 21,
    OP_SHUTDOWN = 22,
    OP_PORT = 23,
    OP_BLOCKS = 24,
    OP_MOUNT = 25,
    OP_SYNC = 26,
    OP_TERMINAL = 27,
    OP_HOLD = 28,
    OP_CARRY_ON = 29,
    OP_ACTIVITY = 30,
    OP_ALONE = 31,
    FILE_READ = 32,
    FILE_WRITE = 33,
    FILE_MKDIR = 34,
    FILE_SYMLINK = 35,
    FILE_LINK = 36,
    FILE_LIST = 37,
    FILE_RESUME_WRITE = 38,
};

// A received frame and a cursor in it. Taking more than is there gives empty values and sets `malformed`, so a
// handler takes every field first and checks once.
struct frame {
    uint8_t type;
    uint8_t *bytes;
    size_t length;
    size_t position;
    bool malformed;
};

bool read_fully(int fd, void *buffer, size_t length);
bool write_fully(int fd, const void *buffer, size_t length);

bool frame_read(int fd, struct frame *frame);
void frame_free(struct frame *frame);
uint32_t take_u32(struct frame *frame);
uint64_t take_u64(struct frame *frame);
// The result points into the frame; it is NULL if the frame is too short.
const uint8_t *take_bytes(struct frame *frame, size_t length);
// The result points into the frame.
const char *take_string(struct frame *frame);
// A NULL-terminated array for the caller to free; its strings point into the frame.
char **take_strings(struct frame *frame);

void put_u32(uint8_t *to, uint32_t value);
void put_header(uint8_t *to, enum frame_type type, size_t length);
bool frame_write(int fd, enum frame_type type, const void *payload, size_t length);
bool reply_ok(int fd);
// `step` tells the host what failed; the host words the message.
bool reply_error(int fd, int error, const char *step);
