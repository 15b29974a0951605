#!/bin/bash
# What containerd runs for runc. It keeps from a privileged container the kernel's settings, other than those of its own
# network, and all devices but loop devices and those in the /dev of enter.sh.
set -euo pipefail

if [[ " $* " =~ \ create\ .*--bundle\ ([^ ]+) ]]; then
  file=${BASH_REMATCH[1]}/config.json
  spec=$(jq '.linux.readonlyPaths += $ARGS.positional
    | (.mounts[] | select(.type == "sysfs").options) |= . - ["rw"] + ["ro"]
    | .linux.resources.devices = [{allow: false}, {allow: true, type: "b", major: 7},
        (.linux.devices[]? | {allow: true, type, major, minor}) | .access = "rwm"]' "$file" \
    --args /proc/{bus,fs,irq,sysrq-trigger} /proc/sys/{abi,debug,dev,fs,kernel,user,vm})
  echo "$spec" >"$file"
elif [[ " $* " == *' create '* ]]; then
  echo "cannot find the bundle in: $*" >&2
  exit 1
fi
exec runc "$@"
