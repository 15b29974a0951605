// What a microVM's kernel must be told when it starts from saved memory. gVisor takes all of it from the host.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SEED_BYTES 32

// Opens what is needed later, before any program can tamper with it.
void renewal_prepare(void);
// Sets the clock, and rekeys the kernel's random numbers at once.
bool renew_clock_and_randomness(uint64_t millis, const uint8_t seed[SEED_BYTES]);
// Fails every TCP connection with the outside, and every link to the agent but this one. Their other ends are gone, and
// a program that only reads would never learn that.
bool cut_connections(int link);
