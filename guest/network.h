// The addresses are the same in every sandbox; LinkNamespace.java has the host's ends.
#pragma once

#define GUEST_ADDRESS "198.18.0.2"
#define AGENT_ADDRESS "198.18.0.6"

// Binds the agent's port on gVisor, whose network the runtime has set up.
int network_bind_shared(void);
// Sets up eth0 for the guest's programs, and binds the agent's port on eth1 in a network namespace of its own, where
// the guest's routes and firewall rules do not reach.
int network_bind_private(void);
