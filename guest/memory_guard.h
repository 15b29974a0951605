// gVisor's kernel has no out-of-memory killer, and does not survive the host's. So there the agent kills the largest
// process when the guest's memory is gone, as Linux would. The host's limit, a little higher, is what is enforced.
#pragma once

void memory_guard_start(void);
long memory_guard_kills(void);
