#!/bin/bash
# Makes rootfs: the Debian system that every image starts from.
set -euo pipefail

packages=(bash ca-certificates curl esbuild file git gzip iproute2 jq kmod less login netbase openssh-{client,server}
  passwd procps python-is-python3 python3 python3-pip python3-venv sudo tar tzdata unzip xz-utils zip zstd)

echo 'step: downloading and installing packages'
mmdebstrap --variant=apt --include="${packages[*]}" --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/man/*/*' \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
  trixie rootfs ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
sed -i /force-unsafe-io/d rootfs/etc/dpkg/dpkg.cfg.d/99mmdebstrap

# mmdebstrap copies some of these from the host, and a mirror's address may hold a password.
rm -f rootfs/etc/{hostname,hosts,resolv.conf}
echo sandbox >rootfs/etc/hostname
printf '127.0.0.1\tlocalhost sandbox\n::1\tlocalhost ip6-localhost\n' >rootfs/etc/hosts
echo 'nameserver 198.18.0.1' >rootfs/etc/resolv.conf
find rootfs/etc/apt -name '*.list' -exec sed -i -E 's#://[^/ ]*@#://#' {} +

# No two sandboxes may share a host key.
rm -f rootfs/etc/ssh/ssh_host_*

# The sandbox is the virtual environment.
printf '[global]\nbreak-system-packages = true\n' >rootfs/etc/pip.conf

# guest/sudo.h says why sudo starts in the agent. The diversion keeps it so when the package is upgraded.
chroot rootfs dpkg-divert --local --rename --divert /usr/bin/sudo.distrib /usr/bin/sudo
ln -s /.glovebox/agent rootfs/usr/bin/sudo
mkdir rootfs/.glovebox
