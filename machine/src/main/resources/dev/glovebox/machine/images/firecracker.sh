#!/bin/bash
# Gets firecracker and jailer from an official release, whose checksum is pinned.
set -euo pipefail

echo 'step: downloading the release'
curl --fail --silent --show-error --location --retry 2 --proto-redir =https --output "$SCRATCH/release.tgz" \
  "${MIRROR:-https://github.com/firecracker-microvm/firecracker/releases/download}/$RELEASE/firecracker-$RELEASE-x86_64.tgz"

echo 'step: checking it against the pinned checksum'
sha256sum --check --strict <<<"$SHA256  $SCRATCH/release.tgz"

echo 'step: unpacking it'
tar --extract --gzip --no-same-owner --file "$SCRATCH/release.tgz" --directory "$SCRATCH"
for program in firecracker jailer; do
  install -m 755 "$SCRATCH/release-$RELEASE-x86_64/$program-$RELEASE-x86_64" $program
done
