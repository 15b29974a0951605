#!/bin/bash
# Serves one SSH connection on standard input and output, as the sandbox's user, for the public key in $1.
set -euo pipefail

if [[ ! -x /usr/sbin/sshd ]]; then
  echo "glovebox: this sandbox's image has no /usr/sbin/sshd; install openssh-server in it" >&2
  exit 127
fi
# In memory, so that no snapshot has any of it.
state=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$state"' EXIT
ssh-keygen -q -t ed25519 -N '' -f "$state/host"
echo "$1" >"$state/authorized"

# sshd would drop the sandbox's variables and its working directory.
{
  export -p | grep -vE '^declare -x (SHLVL|OLDPWD|PWD|TERM)(=|$)'
  printf 'cd %q\n' "$PWD"
  cat <<'END'
[[ ${SSH_ORIGINAL_COMMAND:-} ]] && exec bash -c "$SSH_ORIGINAL_COMMAND"
exec bash --login
END
} >"$state/enter"

for sftp in /usr/{lib/openssh,libexec/openssh,lib/ssh}/sftp-server; do
  [[ ! -x $sftp ]] || break
done
# gVisor gives a new terminal its maker's group, and sshd must be in the group tty to change that.
as=()
if [[ ! -e /proc/sys/kernel/pty ]] && sudo -n true 2>/dev/null; then
  as=(sudo -n setpriv "--reuid=$UID" "--regid=$(id -g)" "--groups=$(id -G | tr ' ' ,),5")
fi
"${as[@]}" /usr/sbin/sshd -i -e -f /dev/null -h "$state/host" -o LogLevel=FATAL -o StrictModes=no -o PrintLastLog=no \
  -o PrintMotd=no -o AuthenticationMethods=publickey -o "AuthorizedKeysFile=$state/authorized" \
  -o "ForceCommand=exec bash $state/enter" -o "Subsystem=sftp $sftp"
