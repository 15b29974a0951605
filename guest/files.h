#pragma once

#include "wire.h"

// Serves file requests on `link` until it closes, in a child process with the rights of the requested user.
void files_serve(int link, struct frame *request);

// These return 0 or an error number.
int make_parents(const char *path);
// Refuses devices and FIFOs, on which a transfer might never end.
int open_regular(const char *path, int flags, int *fd);
