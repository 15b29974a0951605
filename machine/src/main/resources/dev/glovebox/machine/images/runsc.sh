#!/bin/bash
# Gets runsc, one static program, through apt, which checks Debian's signatures.
set -euo pipefail

echo 'step: downloading the package'
mmdebstrap --variant=extract --include=runsc trixie "$SCRATCH/root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
install -m 755 "$SCRATCH/root/usr/bin/runsc" runsc
