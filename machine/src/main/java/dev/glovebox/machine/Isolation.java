package dev.glovebox.machine;

/** The boundary between a sandbox and the host. */
public enum Isolation {
    GVISOR("gvisor", "gVisor's application kernel"),
    FIRECRACKER("firecracker", "a Firecracker microVM under KVM"),
    QEMU("qemu", "a QEMU microVM under KVM"),
    QEMU_EMULATED("qemu-emulated", "an emulated QEMU microVM, which QEMU does not count as a security boundary");

    private final String label;
    private final String boundary;

    Isolation(String label, String boundary) {
        this.label = label;
        this.boundary = boundary;
    }

    public String label() {
        return label;
    }

    public String boundary() {
        return boundary;
    }

    public boolean isMicroVm() {
        return this != GVISOR;
    }

    public boolean needsKvm() {
        return this == FIRECRACKER || this == QEMU;
    }
}
