// Small wrappers over system calls.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Ends the sandbox with a line on its console. Only for steps of start-up, when there is no caller to tell.
void require(bool succeeded, const char *step);
bool write_text(const char *path, const char *text);
// The number after `label` in a small text file, or -1.
long read_number(const char *path, const char *label);
int64_t now_millis(void);
void close_if_open(int *fd);
bool start_thread(void *(*body)(void *), void *argument);
// Accepts connections for ever and gives each to `handler`, which owns it, on a thread that has no other meanwhile.
void serve_connections(int listener, void (*handler)(int));
