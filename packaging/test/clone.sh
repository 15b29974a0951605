#!/bin/bash
# Takes a fresh clone, with nothing built, and uses it from the directory above.
# shellcheck source=packaging/test/checks.sh
. "$(dirname "${BASH_SOURCE[0]}")/checks.sh"
trap 'jobs -p | xargs --no-run-if-empty kill; wait' EXIT

clone=$1
unset GLOVEBOX_URL GLOVEBOX_CONFIG
cd "$clone/.."
cp -r "$clone"/{examples,LICENSE} .
ln -s "$clone/glovebox" glovebox
main_job ./glovebox
passed 'a clone builds itself and runs the main job, through a link'

./glovebox serve --data-dir data --listen 0 2>log &
eventually grep 'listening on' log
GLOVEBOX_URL=$(grep -oP 'listening on \K\S+' log)
GLOVEBOX_TOKEN=$(./glovebox token create --data-dir data --team acme --project web)
export GLOVEBOX_URL GLOVEBOX_TOKEN JAVA_HOME=$clone/.build/current/jdk
main_job ./glovebox
maven=(mvn --batch-mode --quiet "-Dmaven.repo.local=$PWD/repository")
"${maven[@]}" --file "$clone" --projects client --also-make -Dmaven.test.skip install
"${maven[@]}" --file examples/java compile dependency:copy-dependencies
prints '3 27' "$JAVA_HOME/bin/java" -cp 'examples/java/target/classes:examples/java/target/dependency/*' Tour
passed 'it serves, and its Java client installs into an empty repository and works from another project'

# Maven would leave this in the jar for ever.
echo stale >"$clone/cli/target/classes/stale.txt"
touch "$clone/cli/pom.xml"
./glovebox --version
prints stale.txt unzip -l "$clone/.build/current/glovebox.jar"
"$clone/scripts/package"
tar --extract --file "$clone"/dist/*.tar.gz
prints Glovebox.class unzip -l glovebox-*/lib/glovebox/glovebox.jar
fails unzip -l glovebox-*/lib/glovebox/glovebox.jar stale.txt >/dev/null
passed 'what an earlier build left does not get into a package'
