#!/bin/bash
# Runs as root in a VM that has the .deb's dependencies, once in each of two boots.
# shellcheck source=packaging/test/checks.sh
. /test/checks.sh
trap '(($? == 0)) || journalctl --no-pager --boot --lines 60 --unit "glovebox*"' EXIT

export GLOVEBOX_URL=http://127.0.0.1:7420 GLOVEBOX_TOKEN
guests=/sys/fs/cgroup/system.slice/glovebox-sandboxes.service

serves() {
  eventually curl --fail $GLOVEBOX_URL/healthz
}

main_pid() {
  systemctl show --value --property MainPID glovebox
}

# Takes a command that ends the server. What is in /dev/shm lasts only as long as the guest does.
survives() {
  local old
  old=$(main_pid)
  "$@"
  eventually test ! -e "/proc/$old"
  serves
  prints alive glovebox exec web -- cat /dev/shm/mark
}

first_boot() {
  local other
  prints cgroup2 stat --file-system --format %T /sys/fs/cgroup
  add_user
  # Spare sandboxes would only slow the emulation.
  mkdir -p /etc/glovebox
  dpkg-deb --fsys-tarfile /test/glovebox.deb | tar --extract --directory / ./etc/glovebox/glovebox.conf
  echo 'pool = 0' >>/etc/glovebox/glovebox.conf
  dpkg --force-confold --install /test/glovebox.deb
  prints '^$' bash -c 'systemd-analyze verify --man=no glovebox.service glovebox-sandboxes.service 2>&1'
  serves
  GLOVEBOX_TOKEN=$(as_user glovebox token create --team acme --project web | tee /test/token)
  glovebox create web --timeout 2h
  glovebox exec web -- sh -c 'echo alive >/dev/shm/mark; echo one >file'
  fails grep -q '/console/.*#' <(journalctl --unit glovebox)
  passed "installing starts the service, under $(systemctl --version | sed -n 1p)"

  survives systemctl restart glovebox
  passed 'a sandbox outlives a restart'
  survives kill -KILL "$(main_pid)"
  passed 'and a crash of the helper'
  survives kill -KILL "$(pgrep --parent "$(main_pid)" --exact java)"
  passed 'and a crash of the server'
  survives dpkg --force-confold --install /test/glovebox.deb
  passed 'and an upgrade'

  other=$(glovebox create other --json | grep -oP -m1 '"currentSessionId" *: *"\K[^"]+')
  other=$(echo $guests/glovebox-*/"$other")
  echo 1M >"$other/memory.max"
  eventually grep '^oom_kill [1-9]' $guests/memory.events
  prints alive glovebox exec web -- cat /dev/shm/mark
  passed "and the kernel's killing another for its memory"

  systemctl stop glovebox
  eventually test ! -e $guests
  no_sandbox_runs
  prints 'no sandbox is running' journalctl --unit glovebox-sandboxes
  systemctl start glovebox
  serves
  prints one glovebox exec web -- sh -c 'test ! -e /dev/shm/mark && cat file && echo two >file'
  passed 'stopping the service stops it, and keeps its files'
}

second_boot() {
  GLOVEBOX_TOKEN=$(</test/token)
  serves
  prints 'no sandbox is running.*no sandbox is running' journalctl --boot -1 --unit glovebox-sandboxes
  prints two glovebox exec web -- cat file
  passed 'a shutdown keeps what was just written, and the service starts at boot'

  cd /usr/share/doc/glovebox
  GLOVEBOX_URL='' main_job as_user glovebox
  passed 'the main job, with a server of its own beside the service'

  cd /
  fails no_sandbox_runs
  dpkg --purge glovebox
  no_sandbox_runs
  [[ ! -e $guests && -d /var/lib/glovebox/server ]]
  prints '^$' losetup
  passed 'a purge stops the sandboxes, and keeps the data'
}

boot=first
[[ ! -e /test/token ]] || boot=second
${boot}_boot
echo "the $boot boot passed"
