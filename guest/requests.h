#pragma once

#include <stdbool.h>

// Answers the host on `listener`, a bound TCP socket, from threads of its own.
void requests_serve(int listener, bool in_microvm);
