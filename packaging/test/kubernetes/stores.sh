#!/bin/bash
# PostgreSQL and SeaweedFS, beside the cluster. Sourced after control-plane.sh.

: "${work:?}" "${address:?}"
password=$(openssl rand -hex 16)
postgresql=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

as_postgres() (
  cd / && exec setpriv --reuid postgres --regid postgres --clear-groups "$postgresql/$1" "${@:2}"
)

sql() {
  as_postgres psql --host /tmp --no-align --tuples-only --command "$1"
}

start_postgresql() {
  start postgresql as_postgres postgres -D /var/lib/postgresql/data -h "$address" -k /tmp -l \
    --ssl_cert_file="$work/postgresql.crt" --ssl_key_file="$work/postgresql.key"
}

start_stores() {
  install -d --owner postgres /var/lib/{postgresql,seaweedfs}
  as_postgres initdb --encoding UTF8 --no-sync /var/lib/postgresql/data >/dev/null 2>&1
  echo 'host all all 10.201.0.0/24 scram-sha-256' >>/var/lib/postgresql/data/pg_hba.conf
  make_certificate postgresql DNS:postgresql.default.svc.cluster.local
  chown postgres "$work/postgresql.key"
  start_postgresql

  jq --null-input --arg password "$password" '{identities: [{name: "test", actions: ["Admin", "Read", "Write", "List"],
    credentials: [{accessKey: "test", secretKey: $password}]}]}' >"$work/identities.json"
  start seaweedfs env --chdir /var/lib/seaweedfs weed server -dir=. -ip="$address" -master.telemetry=false \
    -master.peers=none -master.volumeSizeLimitMB=256 -volume.max=32 -volume.minFreeSpace=0 -volume.port=8081 \
    -s3 -s3.config="$work/identities.json" -s3.port.iceberg=0
}

# Gives the cluster what an operator would.
share_stores() {
  local url=postgresql://postgres:$password@postgresql.default.svc.cluster.local/postgres
  within 60 sql "ALTER USER postgres PASSWORD '$password'"
  within 120 curl --silent --show-error --fail --max-time 20 --aws-sigv4 aws:amz:us-east-1:s3 --user "test:$password" \
    --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --request PUT "http://$address:8333/glovebox"
  kubectl create configmap authorities --from-file "$work/postgresql.crt"
  kubectl create secret generic glovebox --from-literal "GLOVEBOX_MASTER_KEY=$(openssl rand -base64 32)" \
    --from-literal "GLOVEBOX_DATABASE=$url?sslmode=verify-full&sslrootcert=/etc/glovebox/authorities/postgresql.crt" \
    --from-literal AWS_ACCESS_KEY_ID=test --from-literal "AWS_SECRET_ACCESS_KEY=$password"
}
