#!/bin/bash
# Makes the base beneath a disk that holds a whole system. It has only what a sandbox needs and that system may lack.
set -euo pipefail

mkdir -p rootfs/{.glovebox,dev,proc,sys,etc/ssl/certs}
mkdir -m 1777 rootfs/tmp
cp "$BASE"/etc/{hostname,hosts,resolv.conf} rootfs/etc
cp "$BASE/etc/ssl/certs/ca-certificates.crt" rootfs/etc/ssl/certs
printf '%s\n' user=root home=/root directory=/ path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
  >image.properties
