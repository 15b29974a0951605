#!/bin/bash
# Gathers the licences of all that a package has. Sourced by scripts/package, in the checkout's directory.

# Takes a directory of jars, and one for their notices. Prints a line for each.
describe_jars() {
  local jar name start licence authors
  for jar in "$1"/*.jar "$1"/external/*.jar; do
    name=$(basename "$jar" .jar)
    [[ $name != glovebox-* ]] || continue
    while read -r start licence authors && [[ $name != "$start"* ]]; do :; done <packaging/licenses/libraries
    [[ $start ]] || die "add the licence of $name to packaging/licenses/libraries"
    echo "$name: $licence. $authors"
    # 11 means that it has none.
    unzip -qq -j -o "$jar" 'META-INF/*LICENSE*' 'META-INF/*NOTICE*' -d "$2/$name" 2>/dev/null || (($? == 11))
  done
}

# Takes a directory for their notices. Prints a line for each.
describe_console_libraries() {
  local library name version licence
  node --print 'Object.entries(require("./console/package-lock.json").packages)
    .filter(([path, library]) => path && !library.dev)
    .map(([path, library]) => [path, library.version, library.license].join(" ")).join("\n")' |
    while read -r library version licence; do
      name=${library##*node_modules/}
      echo "$name $version, in the console: $licence"
      install -D --mode 644 --target-directory "$1/$name" "console/$library"/LICENSE*
    done
}

# Takes the build's directory, and that of the package's documents.
write_notices() {
  local licences=$2/licenses
  mkdir -p "$licences/glibc/agent"
  cp packaging/licenses/{BSD-3-Clause,MIT} "$licences"
  cp "$1/jdk/release" "$licences/openjdk-release"
  [[ ! -e $1/jdk/NOTICE ]] || cp "$1/jdk/NOTICE" "$licences/openjdk-NOTICE"
  cp /usr/share/common-licenses/LGPL-2.1 /usr/share/doc/libc6/copyright "$licences/glibc"
  dpkg-query --show libc6-dev >"$licences/glibc/version"
  cp guest/{Makefile,*.[ch]} "$licences/glibc/agent"
  {
    cat packaging/licenses/preamble
    describe_jars "$1/lib" "$licences"
    describe_console_libraries "$licences"
  } >"$2/copyright"
  find "$licences" -type d -empty -delete
}
