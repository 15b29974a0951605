#!/bin/bash
# etcd and the API server, and what the tests say to them. Sourced, within enter.sh.
# shellcheck source=packaging/test/checks.sh
. packaging/test/checks.sh

work=/run/test
chart=packaging/helm/glovebox
address=10.200.0.1
export KUBECONFIG=$work/kubeconfig

# Takes a name for its log, then a command, which runs until the namespaces end.
start() {
  "${@:2}" >"/var/log/$1.log" 2>&1 &
}

# Takes seconds, then a command. Its last output is shown if it never succeeds.
within() {
  local deadline=$((SECONDS + $1)) output
  until output=$("${@:2}" 2>&1); do
    ((SECONDS < deadline)) || { echo "'${*:2}' did not succeed in $1 s: $(tail -n 20 <<<"$output")" >&2 && return 1; }
    sleep 0.3
  done
}

# Takes a pattern, then a command that must fail and print a match.
refuses() {
  local output
  ! output=$("${@:2}" 2>&1) && [[ $output =~ $1 ]] && return
  echo "'${*:2}' printed: $output" >&2
  return 1
}

# Takes the name of the files, then the certificate's alternative names. It is its own authority.
make_certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj "/CN=$1" \
    -addext "subjectAltName=$2" -keyout "$work/$1.key" -out "$work/$1.crt" 2>/dev/null
}

# Takes a path, then options for curl.
api() {
  curl --silent --show-error --fail-with-body --cacert $work/api.crt --oauth2-bearer "$admin_token" \
    "https://$address:6443$1" "${@:2}"
}

install_chart() {
  helm upgrade --install glovebox $chart --namespace glovebox --create-namespace \
    --values packaging/test/kubernetes/values.yaml "$@"
}

start_api_server() {
  ip link add machine type bridge
  ip address add $address/24 dev machine
  ip link set machine up
  make_certificate api IP:$address
  admin_token=$(openssl rand -hex 16)
  echo "$admin_token,admin,admin,system:masters" >$work/tokens.csv
  install --mode 600 /dev/stdin $KUBECONFIG <<EOF
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: 'https://$address:6443', certificate-authority: $work/api.crt}}]
users: [{name: admin, user: {token: '$admin_token'}}]
contexts: [{name: test, context: {cluster: test, user: admin, namespace: glovebox}}]
current-context: test
EOF
  start etcd etcd --data-dir /run/etcd
  start kube-apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $address \
    --tls-cert-file $work/api.crt --tls-private-key-file $work/api.key --token-auth-file $work/tokens.csv \
    --service-account-issuer https://$address --service-account-signing-key-file $work/api.key \
    --service-account-key-file $work/api.crt \
    --service-cluster-ip-range 10.96.0.0/16 --kubelet-preferred-address-types InternalIP \
    --authorization-mode RBAC --allow-privileged
}

await_api_server() {
  within 60 api /readyz || { tail /var/log/{etcd,kube-apiserver}.log >&2 && return 1; }
}
