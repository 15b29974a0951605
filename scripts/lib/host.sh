#!/bin/bash
# Gets root, and the packages that the host lacks. Sourced, by a checkout and by a package.
# Nothing here reads standard input or writes to standard output: both belong to the user's command.

PATH=$PATH:/usr/sbin:/sbin
# These are also the .deb's dependencies.
host_packages=(ip=iproute2 nft=nftables mkfs.xfs=xfsprogs mke2fs=e2fsprogs setpriv=util-linux mount=mount
  mmdebstrap=mmdebstrap /usr/share/keyrings/debian-archive-keyring.gpg=debian-archive-keyring
  curl=curl /etc/ssl/certs/ca-certificates.crt=ca-certificates xz=xz-utils zstd=zstd depmod=kmod
  qemu-system-x86_64=qemu-system-x86)

say() {
  echo "glovebox: $*" >&2
}

die() {
  say "$*"
  exit 125
}

require_sudo() {
  command -v sudo >/dev/null || die "$1 needs root, and sudo is not installed; run this as root"
  sudo -n true 2>/dev/null || say "$1 needs root, so sudo will ask for your password"
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    sudo --preserve-env=http_proxy,https_proxy,no_proxy "$@"
  fi
}

# Runs a slow step with its output in a log, showing that it is alive, and the log's end if it fails.
step() {
  local title=$1 log status=0 start=$SECONDS ticker
  shift
  log=$(mktemp)
  say "$title"
  # It ticks until the pipe closes, so it cannot outlive this script.
  exec {ticker}> >(while read -rt 10 || (($? > 128)); do say "  still $title ($((SECONDS - start)) s)"; done >&2)
  "$@" </dev/null >"$log" 2>&1 {ticker}>&- || status=$?
  exec {ticker}>&-
  ((status == 0)) || tail -n 30 "$log" >&2
  rm -f "$log"
  ((status == 0)) || die "$title failed"
}

update_package_lists() {
  [[ ${package_lists_updated:-} ]] && return
  ((EUID == 0)) || { require_sudo 'installing packages' && sudo true; } || die 'cannot install packages without root'
  # One broken source of the host's must not stop what the others can provide.
  step 'updating the package lists' as_root sh -c 'apt-get -o DPkg::Lock::Timeout=300 update || true'
  package_lists_updated=yes
}

# Each argument is NEED=PACKAGE, where NEED is a program or an absolute path.
require_packages() {
  local pair need missing=()
  for pair in "$@"; do
    need=${pair%%=*}
    [[ $need == /* && -e $need ]] || command -v "$need" >/dev/null || missing+=("${pair#*=}")
  done
  ((${#missing[@]} > 0)) || return 0
  command -v apt-get >/dev/null || die "install these first (the names are Debian's): ${missing[*]}"
  update_package_lists
  step "installing ${missing[*]}" as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends "${missing[@]}"
}

require_host_packages() {
  require_packages "${host_packages[@]}"
}
