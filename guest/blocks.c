#include "blocks.h"

#include "files.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BEGIN "# begin glovebox\n"
#define END "# end glovebox\n"
#define MAX_FILE_BYTES (4 * 1024 * 1024)

// Returns the new length. A block with no end was cut short by a full disk, and goes too.
static size_t remove_blocks(char *content, size_t length, size_t *first_change) {
    for (char *begin; (begin = memmem(content, length, BEGIN, strlen(BEGIN))) != NULL;) {
        size_t offset = (size_t)(begin - content);
        char *end = memmem(begin, length - offset, END, strlen(END));
        size_t rest = end == NULL ? 0 : length - (size_t)(end - content) - strlen(END);
        memmove(begin, content + length - rest, rest);
        length = offset + rest;
        *first_change = offset < *first_change ? offset : *first_change;
    }
    return length;
}

// In place, so that a file's owner and links stay, and a disk that is full still takes a block of the old size.
static int rewrite(int fd, const char *text) {
    off_t size = lseek(fd, 0, SEEK_END);
    if (size < 0 || size > MAX_FILE_BYTES) {
        return EFBIG;
    }
    size_t from = (size_t)size;
    char *content = malloc(from + strlen(text) + sizeof "\n" BEGIN END);
    bool done = content != NULL && lseek(fd, 0, SEEK_SET) == 0 && read_fully(fd, content, from);
    if (done) {
        size_t length = remove_blocks(content, from, &from);
        const char *gap = length > 0 && content[length - 1] != '\n' ? "\n" : "";
        length += text[0] == 0 ? 0 : (size_t)sprintf(content + length, "%s" BEGIN "%s" END, gap, text);
        done = lseek(fd, (off_t)from, SEEK_SET) >= 0 && write_fully(fd, content + from, length - from) &&
               (length >= (size_t)size || ftruncate(fd, (off_t)length) == 0);
    }
    int error = done ? 0 : errno != 0 ? errno : EIO;
    free(content);
    return error;
}

static int set_block(const char *path, mode_t mode, const char *text) {
    int fd;
    int error = open_regular(path, O_RDWR, &fd);
    if (error == ENOENT && (text[0] == 0 || mode == 0)) {
        return 0;
    }
    if (error == ENOENT && (error = make_parents(path)) == 0) {
        fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        error = fd < 0 ? errno : 0;
    }
    if (error == 0) {
        error = rewrite(fd, text);
    }
    close_if_open(&fd);
    return error;
}

// Tries every file, and reports the first failure.
void blocks_set(int link, struct frame *request) {
    int error = 0;
    for (uint32_t count = take_u32(request); count > 0 && !request->malformed; count--) {
        const char *path = take_string(request);
        mode_t mode = take_u32(request);
        const char *text = take_string(request);
        int failure = request->malformed || path[0] != '/' ? EINVAL : set_block(path, mode, text);
        error = error != 0 ? error : failure;
    }
    if (error != 0) {
        reply_error(link, error, "file");
    } else {
        reply_ok(link);
    }
}
