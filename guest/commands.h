// The table of commands, and the host's requests about them. Each answers on `link`.
#pragma once

#include "wire.h"

struct command;

// Returns null if it did not start. Otherwise the caller closes its link, and then follows the command to its end.
struct command *commands_start(int link, struct frame *request);
void commands_follow(struct command *command);
void commands_attach(int link, struct frame *request);
void commands_signal(int link, struct frame *request);
void commands_write_stdin(int link, struct frame *request);
// Lets the present commands run on with nobody following them, and drops their output.
void commands_disown(void);
