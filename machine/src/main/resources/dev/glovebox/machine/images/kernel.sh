#!/bin/bash
# Makes vmlinux, modules and modules.ext4 from Debian's cloud kernel, through apt, which checks Debian's signatures.
set -euo pipefail

echo 'step: downloading the package'
mmdebstrap --variant=extract --include=linux-image-cloud-amd64 trixie "$SCRATCH/root" \
  ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}

echo 'step: unpacking the kernel'
packed=("$SCRATCH"/root/boot/vmlinuz-*)
# A field of the x86 boot header, by offset and width.
field() {
  od -An -j "$1" -N "$2" -t "u$2" "${packed[0]}" | tr -d ' '
}
start=$((($(field 497 1) + 1) * 512 + $(field 584 4)))
# The compressed kernel is followed by four bytes that give its full size.
dd if="${packed[0]}" iflag=skip_bytes,count_bytes skip="$start" count="$(($(field 588 4) - 4))" bs=1M status=none |
  zstd --decompress >vmlinux

mkdir modules
order=10
for module in virtio_mmio virtio_blk failover net_failover virtio_net overlay inet_diag tcp_diag; do
  xz --decompress --stdout "$(find "$SCRATCH/root" -name "$module.ko.xz")" >"modules/$order-$module.ko"
  order=$((order + 1))
done

echo 'step: packing the other modules'
tree=$(dirname "$(find "$SCRATCH/root" -name modules.builtin)")
depmod --basedir "${tree%/lib/modules/*}" "${tree##*/}"
mke2fs -q -t ext4 -b 4096 -m 0 -O ^has_journal -N 8192 -d "${tree%/*}" modules.ext4 \
  "$(($(du -sk "$tree" | cut -f1) + 16384))k"
