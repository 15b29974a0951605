#include "network.h"

#include "system.h"
#include "wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/route.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define GATEWAY_ADDRESS "198.18.0.1"
#define LINK_MASK "255.255.255.252"

static struct sockaddr address_of(const char *text, uint16_t port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = inet_addr(text)};
    struct sockaddr generic;
    memcpy(&generic, &address, sizeof generic);
    return generic;
}

static void control(unsigned long operation, void *argument) {
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    require(ioctl(fd, operation, argument) == 0, "configure the network");
    close(fd);
}

static void bring_up(const char *name, const char *address, const char *mask) {
    struct ifreq request = {.ifr_addr = address_of(address, 0)};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    control(SIOCSIFADDR, &request);
    request.ifr_netmask = address_of(mask, 0);
    control(SIOCSIFNETMASK, &request);
    request.ifr_flags = IFF_UP;
    control(SIOCSIFFLAGS, &request);
}

static int bind_agent_port(const char *host) {
    struct sockaddr address = address_of(host, AGENT_PORT);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(bind(listener, &address, sizeof address) == 0, "bind the agent's port");
    return listener;
}

static void move_interface(int netlink, unsigned index, int namespace) {
    struct {
        struct nlmsghdr header;
        struct ifinfomsg interface;
        struct rtattr attribute;
        int namespace;
    } request = {
        .header = {.nlmsg_len = sizeof request, .nlmsg_type = RTM_SETLINK, .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK},
        .interface = {.ifi_index = (int)index},
        .attribute = {.rta_len = RTA_LENGTH(sizeof namespace), .rta_type = IFLA_NET_NS_FD},
        .namespace = namespace,
    };
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } reply;
    require(write_fully(netlink, &request, sizeof request) && read(netlink, &reply, sizeof reply) > 0 &&
                (errno = -reply.result.error) == 0,
            "move the agent's interface");
}

static int current_namespace(void) {
    return open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
}

int network_bind_shared(void) {
    return bind_agent_port(GUEST_ADDRESS);
}

int network_bind_private(void) {
    write_text("/proc/sys/net/ipv6/conf/eth0/disable_ipv6", "1");
    bring_up("lo", "127.0.0.1", "255.0.0.0");
    bring_up("eth0", GUEST_ADDRESS, LINK_MASK);
    control(SIOCADDRT, &(struct rtentry){.rt_dst = address_of("0.0.0.0", 0),
                                         .rt_genmask = address_of("0.0.0.0", 0),
                                         .rt_gateway = address_of(GATEWAY_ADDRESS, 0),
                                         .rt_flags = RTF_UP | RTF_GATEWAY});

    unsigned index = if_nametoindex("eth1");
    int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    int shared = current_namespace();
    require(unshare(CLONE_NEWNET) == 0, "make the agent's network namespace");
    int private = current_namespace();
    move_interface(netlink, index, private);
    bring_up("eth1", AGENT_ADDRESS, LINK_MASK);
    // The socket is what keeps the namespace alive.
    int listener = bind_agent_port(AGENT_ADDRESS);
    require(setns(shared, CLONE_NEWNET) == 0, "leave the agent's network namespace");
    close(netlink);
    close(shared);
    close(private);
    return listener;
}
