#!/bin/bash
# enter.sh SCRIPT [IMAGE]
# Runs one of the scripts here in new namespaces, and clears up after it. With an image, it also
# gets cgroups beneath this process's own, which it sees as the roots. This guards the host against what Kubernetes does
# to a machine that it takes for its own. It would not hold a hostile root.
set -euo pipefail

memory_limit=10G
task_limit=8192

# Prints this process's directory in each hierarchy.
own_cgroups() {
  local target type options controllers group
  while read -r target type options; do
    while IFS=: read -r _ controllers group; do
      [[ $type == cgroup2 && -z $controllers || $type == cgroup && $options, == *",$controllers,"* ]] || continue
      echo "$target${group%/}"
    done </proc/self/cgroup
  done < <(findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS)
}

# The limits are one level above what the cluster sees, and so can change.
make_cgroups() {
  local parent group file limits=()
  while read -r parent; do
    group=$parent/${scratch##*/}
    groups+=("$group")
    mkdir "$group" "$group/cluster"
    for file in cpuset.{cpus,mems}; do
      [[ -e $group/$file ]] || continue
      cat "$parent/$file" >"$group/$file"
      cat "$parent/$file" >"$group/cluster/$file"
    done
    for file in memory.limit_in_bytes=$memory_limit pids.max=$task_limit; do
      [[ -e $group/${file%=*} ]] || continue
      echo "${file#*=}" >"$group/${file%=*}"
      limits+=("$file")
    done
  done < <(own_cgroups)
  ((${#limits[@]} == 2)) || { echo 'cannot limit the memory and tasks of the cluster' >&2 && exit 1; }
}

# A frozen process must thaw to die.
remove_cgroups() {
  ((${#groups[@]} > 0)) || return 0
  find "${groups[@]}" -name freezer.state -exec sh -c 'echo THAWED | tee "$@"' - {} + >/dev/null
  find "${groups[@]}" -depth -type d -delete
  [[ -z $(ls -d "${groups[@]}") ]]
}

clear_up() {
  local deadline=$((SECONDS + 120)) cluster
  trap '' INT TERM HUP
  cluster=$(jobs -pr)
  [[ -z $cluster ]] || { kill -KILL "$cluster" && wait "$cluster"; } 2>/dev/null || true
  until remove_cgroups 2>/dev/null; do
    ((SECONDS < deadline)) || { echo "cannot remove ${groups[*]}" >&2 && exit 1; }
    sleep 0.2
  done
  rm -rf --one-file-system "$scratch"
}

# Kubernetes has paths that no option moves. Nothing else of the host's can be written, its sysctls least of all.
confine_files() {
  local directory mounts
  mounts=$(findmnt --list --noheadings --options rw --output TARGET | grep -Ev '^/(proc|sys|dev|run|tmp|var/(lib|log))(/|$)')
  mount -t tmpfs run /run
  mkdir /run/{checkout,test}
  mount --no-canonicalize --bind --read-only . /run/checkout
  mount --bind "$scratch" /run/test
  [[ -z ${image:-} ]] || { touch /run/image.tar && mount --bind --read-only "$image" /run/image.tar; }
  for directory in /tmp /var/lib /var/log; do
    mkdir -p "/run/test$directory"
    mount --bind "/run/test$directory" $directory
  done
  chmod 1777 /tmp
  while read -r directory; do mount -o remount,bind,ro "$directory"; done <<<"$mounts"
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  for directory in /proc/{bus,fs,irq,sysrq-trigger}; do
    [[ ! -e $directory ]] || mount --bind --read-only "$directory" "$directory"
  done
}

# A privileged container is given every device that its runtime can see.
confine_devices() {
  mount --mkdir -t tmpfs -o mode=755 dev /run/dev
  cp -a /dev/{fd,full,null,random,stderr,stdin,stdout,tty,urandom,zero} /run/dev
  [[ -z $image ]] || cp -a /dev/loop-control /run/dev
  mount --mkdir -t devpts -o ptmxmode=666 devpts /run/dev/pts
  mount --mkdir -t tmpfs shm /run/dev/shm
  ln -s pts/ptmx /run/dev/ptmx
  ln -s null /run/dev/kmsg
  umount --lazy /dev
  mount --move /run/dev /dev
}

confine_cgroups() {
  local mounts target type options
  mounts=$(findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS)
  umount --lazy /sys
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs cgroups /sys/fs/cgroup
  while read -r target type options; do
    mount --mkdir -t "$type" -o "$(sed -E 's/,release_agent=[^,]*//' <<<"$options")" cgroup "$target"
  done <<<"$mounts"
}

if (($$ == 1)); then
  scratch=$1 image=${3:-}
  confine_files
  confine_devices
  [[ -z $image ]] || confine_cgroups
  mount --make-rshared /
  hostname machine
  ip link set lo up
  cd /run/checkout
  programs=$(printf '/run/checkout/.build/%s/bin:' kubernetes kubelet containerd/usr seaweedfs node)
  trap 'echo $? >/run/test/status' EXIT
  env -i HOME=/run/test "PATH=$programs$PWD/.build/containerd/usr/sbin:/usr/sbin:/usr/bin" \
    setpriv --bounding-set -sys_boot,-sys_module,-sys_rawio,-sys_time,-syslog bash "packaging/test/kubernetes/$2"
  exit
fi

groups=()
# On a disk, which /tmp may not be.
scratch=$(mktemp -d /var/tmp/glovebox-kubernetes.XXXXXX)
trap clear_up EXIT
trap 'exit 130' INT TERM HUP
chmod 711 "$scratch"
(($# == 1)) || make_cgroups
(
  for group in "${groups[@]}"; do echo 0 >"$group/cluster/cgroup.procs"; done
  exec setpriv --pdeathsig KILL unshare --cgroup --ipc --mount-proc --net --pid --uts --kill-child \
    bash "$0" "$scratch" "$@"
) &
# Not wait, because the namespaces cannot end while a sandbox in them is frozen.
while [[ ! -s $scratch/status && $(jobs -pr) ]]; do sleep 0.1; done
grep -qsx 0 "$scratch/status"
