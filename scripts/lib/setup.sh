#!/bin/bash
# Gets what a checkout needs, and builds it. Sourced, with $root set to the checkout.
# Nothing here reads standard input or writes to standard output: both belong to the user's command.

: "${root:?}"
build_dir=$root/.build
PATH=$PATH:/usr/sbin:/sbin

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
  require_packages ip=iproute2 nft=nftables mkfs.xfs=xfsprogs mke2fs=e2fsprogs setpriv=util-linux \
    mmdebstrap=mmdebstrap /usr/share/keyrings/debian-archive-keyring.gpg=debian-archive-keyring \
    curl=curl /etc/ssl/certs/ca-certificates.crt=ca-certificates xz=xz-utils zstd=zstd depmod=kmod \
    qemu-system-x86_64=qemu-system-x86
}

# Sets JAVA_HOME.
find_jdk() {
  local home
  for home in "$build_dir/jdk" "${JAVA_HOME:-}" /usr/lib/jvm/* "$build_dir/conda-jdk/lib/jvm" PATH; do
    [[ $home != PATH ]] || home=$(dirname "$(dirname "$(readlink -f "$(command -v javac || echo /)")")")
    if [[ -x $home/bin/javac && -r $home/release && $(<"$home/release") == *'JAVA_VERSION="25'[.\"-]* ]]; then
      export JAVA_HOME=$home
      return 0
    fi
  done
  return 1
}

download_jdk() {
  local archive=$build_dir/jdk.tar.gz url checksum
  url=$(curl --fail --silent --show-error --output /dev/null --write-out '%{redirect_url}' \
    https://api.adoptium.net/v3/binary/latest/25/ga/linux/x64/jdk/hotspot/normal/eclipse) &&
    curl --fail --location --proto =https --output "$archive" "$url" &&
    checksum=$(curl --fail --location --proto =https "$url.sha256.txt") &&
    echo "${checksum%% *}  $archive" | sha256sum --check --strict &&
    rm -rf "$build_dir/jdk" "$archive.d" && mkdir "$archive.d" &&
    tar --extract --file "$archive" --directory "$archive.d" --strip-components 1 --no-same-owner &&
    mv "$archive.d" "$build_dir/jdk" && rm "$archive"
}

require_jdk() {
  find_jdk && return
  command -v apt-get >/dev/null && update_package_lists
  if apt-cache show openjdk-25-jdk-headless >/dev/null 2>&1; then
    require_packages /usr/lib/jvm/java-25-openjdk-amd64/bin/javac=openjdk-25-jdk-headless
  elif command -v micromamba >/dev/null; then
    step 'installing JDK 25 from conda-forge' micromamba create --yes --prefix "$build_dir/conda-jdk" \
      --override-channels --channel conda-forge --always-copy openjdk=25
    # Its own list lacks the certificate authorities that this host's administrator added.
    [[ ! -e /etc/ssl/certs/java/cacerts ]] ||
      ln -sf /etc/ssl/certs/java/cacerts "$build_dir/conda-jdk/lib/jvm/lib/security/cacerts"
  else
    require_packages curl=curl /etc/ssl/certs/ca-certificates.crt=ca-certificates
    step 'downloading Eclipse Temurin JDK 25' download_jdk
  fi
  find_jdk || die 'cannot find JDK 25; install one and set JAVA_HOME'
}

is_built() {
  local stamp=$build_dir/current/stamp
  # An upgraded JDK cannot use the old AOT cache.
  [[ -e $stamp && -x $build_dir/current/jdk/bin/java ]] &&
    [[ -z $(find "$build_dir/current/jdk/release" "$root"/{pom.xml,cli/java.options} "$root"/guest/{Makefile,*.[ch]} \
      "$root"/*/{pom.xml,src/main} "$root"/console/{package*.json,src,static} \
      \( -newer "$stamp" -o -name release -cnewer "$stamp" \) -print -quit) ]]
}

# QuickList.java says why. Its one jar has only what it needs, since the JDK would look through every other.
prepare_quick_list() (
  cd "$(mktemp -d "$1/list.XXXXXX")" || exit
  for jar in ../glovebox.jar ../lib/{glovebox-{client,machine,sandboxes},jackson-{annotations,core,databind},picocli}-*; do
    "$JAVA_HOME/bin/jar" --extract --file "$jar" dev com picocli || exit
  done
  "$JAVA_HOME/bin/jar" --create --no-compress --no-manifest --file ../list.jar . && rm -r "$PWD" && cd "$1" &&
    "$JAVA_HOME/bin/java" -XX:+UseSerialGC "-XX:AOTCacheOutput=$1/list.aot" -cp "$1/list.jar" \
      "dev.glovebox.cli.QuickList\$Rehearsal"
)

build_console() (
  cd "$root/console" || exit
  # So that npm trusts a company mirror as the host does.
  export NODE_EXTRA_CA_CERTS=${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt}
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --include=dev || exit
  npm run build
)

compile() {
  local out=$1
  # Jars of dependencies that have since been dropped would linger there.
  rm -rf "$root/cli/target/lib"
  make -C "$root/guest" &&
    build_console &&
    mvn --batch-mode --no-transfer-progress --file "$root/pom.xml" --projects cli,bench --also-make \
      -Dmaven.test.skip package &&
    cp -r "$root"/cli/{java.options,target/glovebox.jar,target/lib} "$root/guest/target/agent" \
      "$root/bench/target/bench.jar" "$out" &&
    ln -s "$(readlink -f "$JAVA_HOME")" "$out/jdk" &&
    "$JAVA_HOME/bin/java" "@$out/java.options" "-XX:AOTCacheOutput=$out/glovebox.aot" -cp "$out/glovebox.jar" \
      dev.glovebox.cli.Rehearsal &&
    prepare_quick_list "$out"
}

# Each build gets a directory of its own, so that building never changes the files of a running server.
build() (
  umask 022
  mkdir -p "$build_dir"
  exec 9>"$build_dir/lock"
  flock 9
  is_built && return
  require_packages mvn=maven npm=npm make=make cc=gcc /usr/lib/x86_64-linux-gnu/libc.a=libc6-dev
  require_jdk
  local out old
  out=$(mktemp -d "$build_dir/app.XXXXXX")
  touch "$out/stamp"
  step 'building Glovebox' compile "$out"
  chmod -R a+rX "$out"
  ln -sfn "${out##*/}" "$build_dir/next"
  mv -T "$build_dir/next" "$build_dir/current"
  for old in "$build_dir"/app.*; do
    # The launcher holds a shared lock on the build that it runs.
    [[ $old == "$out" ]] || flock --nonblock "$old" rm -rf "$old" || true
  done
)

# Sets app to the directory of the current build.
require_build() {
  [[ $MACHTYPE == x86_64-*linux* ]] || die 'Glovebox runs on Linux on x86-64'
  is_built || build
  app=$(readlink -f "$build_dir/current")
  exec 8<"$app"
  flock --shared 8
}
