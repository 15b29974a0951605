#!/bin/bash
# Makes rootfs and image.properties: the base system with a default user and a language runtime.
set -euo pipefail

PYTHON_RELEASE=3.14.10
PYTHON_SHA256=de414a57119abef52784d8993e341d53aed635fc2b05c2607d9f98a2c5b72032

in_root() {
  local root=$1
  shift
  env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 \
    ${http_proxy:+"http_proxy=$http_proxy"} chroot "$root" "$@"
}

download() {
  curl --fail --silent --show-error --location --retry 2 --proto-redir =https --output "$SCRATCH/$2" "$1"
}

verify() {
  echo "step: verifying the checksum of $2"
  echo "$1  $SCRATCH/$2" | sha256sum --check --strict
}

from_conda_forge() {
  local prefix=$1
  shift
  echo "step: installing $* from conda-forge"
  "$MICROMAMBA" create --yes --quiet --root-prefix "$SCRATCH/mamba" --prefix "$PWD/rootfs$prefix" \
    --relocate-prefix "$prefix" --always-copy --override-channels --channel conda-forge "$@"
  # It records paths of this host.
  rm -r "rootfs$prefix/conda-meta"
}

node_from_its_maker() {
  local prefix=$1 release="${NODE_MIRROR:-https://nodejs.org/dist}/latest-v$NODE.x" checksum archive
  echo "step: downloading Node $NODE"
  download "$release/SHASUMS256.txt" checksums
  read -r checksum archive < <(grep -E "^[0-9a-f]{64}  node-v$NODE\.[0-9.]+-linux-x64\.tar\.xz$" "$SCRATCH/checksums")
  download "$release/$archive" "$archive"
  verify "$checksum" "$archive"
  mkdir "rootfs$prefix"
  tar --extract --file "$SCRATCH/$archive" --directory "rootfs$prefix" --strip-components 1 --no-same-owner
}

# Python's makers publish only source for Linux. It is compiled in a copy of the base, which gets the tools.
python_from_its_maker() {
  local prefix=$1 archive="Python-$PYTHON_RELEASE.tar.xz" builder="$SCRATCH/builder"
  echo "step: downloading Python $PYTHON_RELEASE"
  download "${PYTHON_MIRROR:-https://www.python.org/ftp/python}/$PYTHON_RELEASE/$archive" "$archive"
  verify "$PYTHON_SHA256" "$archive"
  echo "step: compiling Python $PYTHON_RELEASE, which takes minutes"
  cp -a --reflink=auto "$BASE" "$builder"
  cp --remove-destination /etc/resolv.conf /etc/hosts "$builder/etc/"
  mount -t tmpfs shm "$builder/dev/shm"
  mkdir "$builder/source"
  tar --extract --file "$SCRATCH/$archive" --directory "$builder/source" --strip-components 1
  in_root "$builder" apt-get update
  in_root "$builder" apt-get install --yes --no-install-recommends gcc libc6-dev make pkgconf lib{bz2,ffi,lzma}-dev \
    lib{readline,sqlite3,ssl,zstd}-dev uuid-dev zlib1g-dev
  in_root "$builder" sh -ec "cd /source; ./configure --prefix=$prefix --disable-test-modules OPT='-O2 -DNDEBUG'
    make -j$(nproc); make install"
  mv "$builder$prefix" "rootfs$prefix"
  ln -s python3 "rootfs$prefix/bin/python"
  ln -s pip3 "rootfs$prefix/bin/pip"
}

# Global installs work for the default user, and sudo's fixed PATH finds the programs.
publish() {
  local prefix=$1 program
  shift
  chown -hR "$GUEST_UID:$GUEST_UID" "rootfs$prefix"
  for program in "$@"; do
    ln -s "$prefix/bin/$program" "rootfs/usr/local/bin/$program"
  done
  path="$prefix/bin:$path"
}

echo 'step: copying the base system'
cp -a --reflink=auto "$BASE" rootfs
in_root rootfs useradd --uid "$GUEST_UID" --user-group --create-home --home-dir "$GUEST_HOME" --shell /bin/bash \
  "$GUEST_USER"
mkdir -p "rootfs$RUNTIMES" "rootfs$GUEST_DIRECTORY"
chown "$GUEST_UID:$GUEST_UID" "rootfs$GUEST_DIRECTORY" rootfs/vercel
chmod 755 "rootfs$GUEST_HOME"
# sudo's own terminal would stand between a command and the signals sent to it.
printf 'Defaults !use_pty, !fqdn\n%s ALL=(ALL:ALL) NOPASSWD: ALL\n' "$GUEST_USER" >rootfs/etc/sudoers.d/glovebox
chmod 440 rootfs/etc/sudoers.d/glovebox

path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
if [[ $NODE ]]; then
  prefix="$RUNTIMES/node$NODE"
  if [[ $MICROMAMBA ]]; then
    from_conda_forge "$prefix" "nodejs=$NODE"
    # Its dependencies' programs would hide Debian's, OpenSSL's among them.
    find "rootfs$prefix/bin" -mindepth 1 ! -name node ! -name npm ! -name npx ! -name corepack -delete
  else
    node_from_its_maker "$prefix"
  fi
  publish "$prefix" node npm npx
fi
if [[ $NEWER_PYTHON ]]; then
  prefix="$RUNTIMES/python3.14"
  if [[ $MICROMAMBA ]]; then
    from_conda_forge "$prefix" python=3.14 pip
    find "rootfs$prefix/bin" -mindepth 1 ! -name 'python*' ! -name 'pip*' ! -name 'pydoc*' -delete
  else
    python_from_its_maker "$prefix"
  fi
  publish "$prefix" python python3 python3.14 pip pip3
fi

path="/vercel/bin:$GUEST_HOME/.local/bin:$path"
# Debian's /etc/profile would drop these from a login shell.
echo "[ \"\$(id -u)\" != $GUEST_UID ] || PATH=$path" >rootfs/etc/profile.d/glovebox.sh
printf '%s\n' "user=$GUEST_USER" "home=$GUEST_HOME" "directory=$GUEST_DIRECTORY" "path=$path" >image.properties
