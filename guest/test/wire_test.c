// Seeded property tests of the frame parser, run under the address and undefined-behaviour sanitizers.
#include "../wire.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct frame through_a_pipe(const uint8_t *payload, size_t length) {
    int ends[2];
    struct frame frame;
    assert(pipe(ends) == 0);
    assert(frame_write(ends[1], OP_START, payload, length));
    assert(frame_read(ends[0], &frame));
    assert(frame.type == OP_START && frame.length == length);
    close(ends[0]);
    close(ends[1]);
    return frame;
}

static void fields_survive_a_round_trip(void) {
    uint8_t payload[64] = {0};
    uint32_t number = (uint32_t)random();
    size_t letters = (size_t)random() % 50;
    put_u32(payload, number);
    put_u32(payload + 4, 1);
    memset(payload + 8, 1 + (int)(random() % 255), letters);
    struct frame frame = through_a_pipe(payload, 8 + letters + 1);
    assert(take_u32(&frame) == number);
    char **strings = take_strings(&frame);
    assert(!frame.malformed && strcmp(strings[0], (char *)payload + 8) == 0 && strings[1] == NULL);
    assert(take_u32(&frame) == 0 && frame.malformed);
    free(strings);
    frame_free(&frame);
}

static void noise_never_reads_out_of_bounds(void) {
    uint8_t payload[64];
    size_t length = (size_t)random() % sizeof payload;
    for (size_t i = 0; i < length; i++) {
        payload[i] = random() % 2 ? 0 : (uint8_t)random();
    }
    struct frame frame = through_a_pipe(payload, length);
    while (!frame.malformed) {
        switch (random() % 3) {
        case 0:
            take_u64(&frame);
            break;
        case 1:
            assert(strlen(take_string(&frame)) <= length);
            break;
        default:
            free(take_strings(&frame));
        }
        assert(frame.position <= length);
    }
    frame_free(&frame);
}

int main(void) {
    srandom(1);
    for (int i = 0; i < 5000; i++) {
        fields_survive_a_round_trip();
        noise_never_reads_out_of_bounds();
    }
    puts("guest: 2 passed, 0 failed");
}
