#!/bin/bash
# Makes base.ext4, which microVMs mount read-only, from an image's directory.
set -euo pipefail

echo 'step: writing the filesystem'
kilobytes=$(du -sk "$TREE" | cut -f1)
files=$(du -s --inodes "$TREE" | cut -f1)
mke2fs -q -t ext4 -b 4096 -m 0 -O ^has_journal -N "$((files + 1000))" -d "$TREE" base.ext4 \
  "$((kilobytes * 3 / 2 + 65536))k"
