#!/bin/bash
# Gets what a checkout needs, and builds it. Sourced, with $root set to the checkout.
# Nothing here reads standard input or writes to standard output: both belong to the user's command.

: "${root:?}"
build_dir=$root/.build
sources=("$root"/{pom.xml,cli/java.options} "$root"/guest/{Makefile,*.c,*.h} "$root"/*/{pom.xml,src/main}
  "$root"/console/{package*.json,src,static})
# shellcheck source=scripts/lib/host.sh
. "$root/scripts/lib/host.sh"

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
    [[ -z $(find "$build_dir/current/jdk/release" "${sources[@]}" \
      \( -newer "$stamp" -o -name release -cnewer "$stamp" \) -print -quit) ]]
}

digest_sources() {
  find "${sources[@]}" -type f -exec sha256sum {} + | LC_ALL=C sort | sha256sum
}

# Make and Maven go by files' times, and keep what came of a file that is gone. So only a build that started from
# nothing records its sources.
is_exact() {
  digest_sources | cmp --silent - "$build_dir/current/sources"
}

# QuickList.java says why. Its one jar has only what it needs, since the JDK would look through every other.
prepare_quick_list() (
  cd "$(mktemp -d "$1/list.XXXXXX")" || exit
  for jar in ../glovebox.jar ../lib/{glovebox-{client,machine,sandboxes,store},jackson-{annotations,core,databind},picocli}-*; do
    "$JAVA_HOME/bin/jar" --extract --file "$jar" dev com picocli || exit
  done
  "$JAVA_HOME/bin/jar" --create --no-compress --no-manifest --file ../list.jar . && rm -r "$PWD"
)

# Takes a build's directory, then options for Java. A cache serves only the runtime that made it.
make_caches() (
  cd "$1" &&
    jdk/bin/java @java.options "${@:2}" -XX:AOTCacheOutput=glovebox.aot -cp "$PWD/glovebox.jar" \
      dev.glovebox.cli.Rehearsal &&
    jdk/bin/java -XX:+UseSerialGC "${@:2}" -XX:AOTCacheOutput=list.aot -cp "$PWD/list.jar" \
      "dev.glovebox.cli.QuickList\$Rehearsal"
)

build_console() (
  cd "$root/console" || exit
  # So that npm trusts a company mirror as the host does.
  [[ node_modules/.package-lock.json -nt package-lock.json ]] ||
    NODE_EXTRA_CA_CERTS=${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt} npm ci --include=dev || exit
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
    prepare_quick_list "$out" &&
    make_caches "$out"
}

# Each build gets a directory of its own, so that building never changes the files of a running server.
# It is incremental or exact. An exact one starts from nothing, unless the current build did, and from the same sources.
build() (
  umask 022
  mkdir -p "$build_dir"
  exec 9>"$build_dir/lock"
  flock 9
  if [[ $1 == exact ]]; then
    is_built && is_exact && return
    rm -rf "$root"/*/target/{agent,classes,maven-status,*.jar} "$root/console/node_modules"
  else
    is_built && return
  fi
  require_packages mvn=maven npm=npm make=make cc=gcc /usr/lib/x86_64-linux-gnu/libc.a=libc6-dev
  require_jdk
  local out old
  out=$(mktemp -d "$build_dir/app.XXXXXX")
  touch "$out/stamp"
  [[ -e $root/guest/target/agent || $(compgen -G "$root/*/target/classes") ]] || digest_sources >"$out/sources"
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
  is_built || build incremental
  app=$(readlink -f "$build_dir/current")
  exec 8<"$app"
  flock --shared 8
}
