#include "renewal.h"

#include "network.h"
#include "system.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/random.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static int random_device = -1;

void renewal_prepare(void) {
    random_device = open("/dev/urandom", O_WRONLY | O_CLOEXEC);
    require(random_device >= 0, "open the kernel's random device");
}

bool renew_clock_and_randomness(uint64_t millis, const uint8_t seed[SEED_BYTES]) {
    struct timespec now = {(time_t)(millis / 1000), (long)(millis % 1000) * 1000000};
    struct {
        int bits;
        int length;
        uint8_t bytes[SEED_BYTES];
    } entropy = {SEED_BYTES * 8, SEED_BYTES, {0}};
    memcpy(entropy.bytes, seed, SEED_BYTES);
    return clock_settime(CLOCK_REALTIME, &now) == 0 && ioctl(random_device, RNDADDENTROPY, &entropy) == 0 &&
           ioctl(random_device, RNDRESEEDCRNG) == 0;
}

static bool ask(int netlink, uint16_t operation, uint16_t flags, uint8_t family, struct inet_diag_sockid id) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 query;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = operation, .nlmsg_flags = NLM_F_REQUEST | flags},
        {.sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = ~(1u << TCP_LISTEN), .id = id},
    };
    return send(netlink, &request, sizeof request, 0) > 0;
}

// Those from the local address to any other, but for one remote port. An IPv6 socket has them in mapped form.
static bool cut_in_namespace(uint8_t family, in_addr_t local, in_port_t spared) {
    int listing = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    int cutting = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    int word = family == AF_INET ? 0 : 3;
    bool going = ask(listing, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, family, (struct inet_diag_sockid){0});
    bool done = false;
    while (going && !done) {
        _Alignas(struct nlmsghdr) uint8_t batch[32768];
        ssize_t length = recv(listing, batch, sizeof batch, 0);
        going = length > 0;
        for (struct nlmsghdr *item = (void *)batch; going && !done && NLMSG_OK(item, length);
             item = NLMSG_NEXT(item, length)) {
            const struct inet_diag_sockid *id = &((struct inet_diag_msg *)NLMSG_DATA(item))->id;
            done = item->nlmsg_type == NLMSG_DONE;
            going = item->nlmsg_type != NLMSG_ERROR;
            if (going && !done && id->idiag_src[word] == local && id->idiag_dst[word] != local &&
                id->idiag_dport != 0 && id->idiag_dport != spared) {
                going = ask(cutting, SOCK_DESTROY, 0, family, *id);
            }
        }
    }
    close_if_open(&listing);
    close_if_open(&cutting);
    return done;
}

bool cut_connections(int link) {
    struct sockaddr_in host = {0};
    int private = ioctl(link, SIOCGSKNS);
    int shared = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    bool cut = cut_in_namespace(AF_INET, inet_addr(GUEST_ADDRESS), 0) &&
               cut_in_namespace(AF_INET6, inet_addr(GUEST_ADDRESS), 0) &&
               getpeername(link, (struct sockaddr *)&host, &(socklen_t){sizeof host}) == 0 &&
               setns(private, CLONE_NEWNET) == 0 && cut_in_namespace(AF_INET, inet_addr(AGENT_ADDRESS), host.sin_port);
    require(setns(shared, CLONE_NEWNET) == 0, "leave the agent's network namespace");
    close(shared);
    close_if_open(&private);
    return cut;
}
