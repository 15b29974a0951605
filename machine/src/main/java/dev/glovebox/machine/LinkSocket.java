package dev.glovebox.machine;

/** The sockets through which a guest's traffic reaches the gateway. */
public enum LinkSocket {
    /** Accepts admitted TCP connections, whose local address is the one that the guest dialled. */
    CONNECTIONS,
    /** Receives all UDP, with each datagram's original destination. */
    DATAGRAMS,
    /** Receives each TCP SYN as an IP packet, and sends whole IP packets. */
    PACKETS
}
