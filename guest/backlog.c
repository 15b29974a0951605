#include "backlog.h"

#include "system.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define RING_BYTES (1024 * 1024)

bool backlog_open(struct backlog *backlog) {
    void *ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *backlog = (struct backlog){.ring = ring == MAP_FAILED ? NULL : ring, .link = -1};
    // Otherwise every later fork would make the agent copy these pages on its next write.
    return backlog->ring != NULL && madvise(ring, RING_BYTES, MADV_DONTFORK) == 0;
}

void backlog_close(struct backlog *backlog) {
    close_if_open(&backlog->link);
    if (backlog->ring != NULL) {
        munmap(backlog->ring, RING_BYTES);
        backlog->ring = NULL;
    }
}

void backlog_discard(struct backlog *backlog) {
    close_if_open(&backlog->link);
    backlog->acknowledged = backlog->sent = backlog->end;
}

bool backlog_has_room(const struct backlog *backlog) {
    return RING_BYTES - (backlog->end - backlog->acknowledged) >= CHUNK_BYTES + 64;
}

static size_t contiguous(uint64_t offset, size_t length) {
    size_t until_wrap = RING_BYTES - offset % RING_BYTES;
    return length < until_wrap ? length : until_wrap;
}

static void append(struct backlog *backlog, const uint8_t *bytes, size_t length) {
    size_t first = contiguous(backlog->end, length);
    memcpy(backlog->ring + backlog->end % RING_BYTES, bytes, first);
    memcpy(backlog->ring, bytes + first, length - first);
    backlog->end += length;
}

void backlog_append(struct backlog *backlog, enum frame_type type, const uint8_t *payload, size_t length) {
    uint8_t header[HEADER_BYTES];
    put_header(header, type, length);
    append(backlog, header, sizeof header);
    append(backlog, payload, length);
}

void backlog_attach(struct backlog *backlog, int link, uint64_t offset) {
    if (offset < backlog->acknowledged || offset > backlog->end) {
        reply_error(link, ERANGE, "attach");
        close(link);
        return;
    }
    close_if_open(&backlog->link);
    backlog->link = link;
    backlog->sent = backlog->acknowledged = offset;
    backlog->partial_ack_length = 0;
    reply_ok(link);
}

struct pollfd backlog_interest(const struct backlog *backlog) {
    return (struct pollfd){.fd = backlog->link, .events = backlog->sent < backlog->end ? POLLIN | POLLOUT : POLLIN};
}

static bool read_acknowledgements(struct backlog *backlog) {
    uint8_t bytes[512];
    ssize_t count = recv(backlog->link, bytes, sizeof bytes, MSG_DONTWAIT);
    for (ssize_t i = 0; i < count; i++) {
        backlog->partial_ack[backlog->partial_ack_length++] = bytes[i];
        if (backlog->partial_ack_length == sizeof backlog->partial_ack) {
            uint64_t offset;
            memcpy(&offset, backlog->partial_ack, sizeof offset);
            offset = be64toh(offset);
            if (offset < backlog->acknowledged || offset > backlog->sent) {
                return false;
            }
            backlog->acknowledged = offset;
            backlog->partial_ack_length = 0;
        }
    }
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

void backlog_exchange(struct backlog *backlog, bool readable) {
    if (backlog->link >= 0 && readable && !read_acknowledgements(backlog)) {
        close_if_open(&backlog->link);
    }
    if (backlog->link >= 0 && backlog->sent < backlog->end) {
        ssize_t count = send(backlog->link, backlog->ring + backlog->sent % RING_BYTES,
                             contiguous(backlog->sent, backlog->end - backlog->sent), MSG_DONTWAIT);
        if (count >= 0) {
            backlog->sent += (uint64_t)count;
        } else if (errno != EAGAIN && errno != EINTR) {
            close_if_open(&backlog->link);
        }
    }
}
