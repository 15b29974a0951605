// Keeps the guest's programs still while its memory is saved, and until a restored copy has been set right.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns false if programs were still starting when its patience ran out; those that it stopped stay so.
bool holding_start(void);
// Lets go of what was held. A program that was stopped already stays so.
void holding_end(void);
bool holding_now(void);
// Whether there may be any process but the agent.
bool programs_exist(void);
// The CPU time of all programs, past and present, but for the agent's own.
uint64_t programs_cpu_millis(void);
