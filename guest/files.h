#pragma once

#include "wire.h"

// Serves file requests on `link` until it closes, in a child process with the rights of the requested user.
void files_serve(int link, struct frame *request);
