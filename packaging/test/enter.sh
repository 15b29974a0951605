#!/bin/bash
# enter.sh DIRECTORY online|offline COMMAND…
# Runs a command with that directory as its root. Online it has the host's network; offline, its devices and cgroups.
set -euo pipefail

if (($$ != 1)); then
  namespaces=(--mount --uts --ipc --pid --fork --kill-child)
  [[ $2 == online ]] || namespaces+=(--net)
  exec unshare "${namespaces[@]}" bash "$0" "$@"
fi

mount --bind "$1" "$1"
cd "$1"
mount -t tmpfs run run
if [[ $2 == online ]]; then
  mount -t proc -o ro proc proc
else
  mount -t proc proc proc
  mount --rbind /dev dev
  mount --rbind /sys sys
  ip link set lo up
fi
# In a mere chroot, gVisor could make no user namespace.
mount --move . /
exec chroot . env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
  ${http_proxy:+"http_proxy=$http_proxy"} "${@:3}"
