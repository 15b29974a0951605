#!/bin/bash
# What the installation tests share. Sourced.
set -Eeuo pipefail
trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

passed() {
  echo "ok ($SECONDS s): $*"
}

fails() {
  ! "$@"
}

# Takes a pattern, then a command that must succeed and print a match.
prints() {
  local output
  output=$("${@:2}") && [[ $output =~ $1 ]] && return
  echo "'${*:2}' printed: $output" >&2
  return 1
}

eventually() {
  local deadline=$((SECONDS + 900))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || return 1
    sleep 1
  done
}

no_sandbox_runs() {
  fails grep -qsa '^runsc' /proc/[0-9]*/cmdline
}

# In a directory with the examples and the licence. Takes the command that is Glovebox.
main_job() {
  prints '[0-9]+ license' "$@" run --copy examples/top-words.ts -- node top-words.ts <LICENSE
}

# For a system of the test's own.
add_user() {
  useradd --create-home user
  echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
  echo "127.0.0.1 localhost $HOSTNAME" >/etc/hosts
}

as_user() {
  HOME=/home/user setpriv --reuid user --regid user --init-groups "$@"
}
