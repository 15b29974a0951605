#!/bin/bash
# Runs as root in a clean Debian with no init, in which apt has just installed the .deb.
# shellcheck source=packaging/test/checks.sh
. /test/checks.sh

# Whatever fails, the sandboxes' cgroups are the host's, and must go.
clear_up() {
  jobs -p | xargs --no-run-if-empty kill
  wait
  [[ ! -e /usr/bin/glovebox ]] || glovebox serve --drain
}
trap clear_up EXIT

for tool in java mvn node npm cc make; do
  fails command -v $tool
done
prints '^$' dpkg --verify glovebox
[[ -L /etc/systemd/system/multi-user.target.wants/glovebox.service ]]
add_user
data=$(mktemp -d -p /srv)
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj /CN=glovebox \
  -addext subjectAltName=DNS:localhost -keyout /etc/glovebox/key.pem -out /etc/glovebox/chain.pem 2>/dev/null
printf '%s\n' 'isolation = gvisor' "data-dir = $data" 'tls-cert = /etc/glovebox/chain.pem' \
  'tls-key = /etc/glovebox/key.pem' >>/etc/glovebox/glovebox.conf
chmod 600 /etc/glovebox/glovebox.conf

cd /usr/share/doc/glovebox
JAVA_TOOL_OPTIONS=-XX:AOTMode=on main_job as_user glovebox
passed "the main job, as a user with sudo, on Debian $(</etc/debian_version)"

glovebox serve --keep-running &
server=$!
GLOVEBOX_TOKEN=$(as_user glovebox token create --team acme --project web)
export GLOVEBOX_TOKEN GLOVEBOX_URL=https://localhost:7420
eventually curl --fail --cacert /etc/glovebox/chain.pem $GLOVEBOX_URL/healthz
fails as_user glovebox ls
cp /etc/glovebox/chain.pem /usr/local/share/ca-certificates/test.crt
update-ca-certificates >/dev/null
as_user glovebox create web
prints 42 as_user glovebox exec web -- python3 -c 'print(6 * 7)'
prints running as_user glovebox ls
prints '<script' curl --silent --fail $GLOVEBOX_URL/console/
prints /console/ as_user glovebox console
passed "a server and its commands share the settings, and clients trust the host's authorities"

cd /
fails dpkg --remove glovebox
kill $server
wait $server
fails no_sandbox_runs
dpkg --remove glovebox
no_sandbox_runs
[[ ! -e /usr/lib/glovebox && -e /etc/glovebox/glovebox.conf ]]
passed 'removal is refused while a server runs, and stops the sandboxes that one left'

prints 'is kept' bash -c 'dpkg --purge glovebox 2>&1'
[[ ! -e /etc/glovebox/glovebox.conf && -d $data/server && -d /var/cache/glovebox/v1 ]]
[[ ! -L /etc/systemd/system/multi-user.target.wants/glovebox.service ]]
passed 'a purge keeps the data, and says so'
