// A command's frames, held until the host acknowledges them. Offsets count from the command's first frame, so a
// host that lost its connection, or was restarted, continues where its own copy ends.
#pragma once

#include "wire.h"

#include <poll.h>

struct backlog {
    uint8_t *ring;
    uint64_t acknowledged;
    uint64_t sent;
    uint64_t end;
    int link;
    uint8_t partial_ack[8];
    size_t partial_ack_length;
};

bool backlog_open(struct backlog *backlog);
void backlog_close(struct backlog *backlog);
// Whether a full chunk fits, with the exit frame after it.
bool backlog_has_room(const struct backlog *backlog);
void backlog_append(struct backlog *backlog, enum frame_type type, const uint8_t *payload, size_t length);
// Takes over `link` in place of the previous one, and answers the request on it.
void backlog_attach(struct backlog *backlog, int link, uint64_t offset);
// Forgets all that it holds, and its link.
void backlog_discard(struct backlog *backlog);
struct pollfd backlog_interest(const struct backlog *backlog);
// Sends what the link takes without blocking, and reads acknowledgements if it is `readable`.
void backlog_exchange(struct backlog *backlog, bool readable);
