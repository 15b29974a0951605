#!/bin/bash
# Runs the chart's pods on a kubelet, and uses them through its ingress.
# shellcheck source=packaging/test/kubernetes/control-plane.sh
. packaging/test/kubernetes/control-plane.sh
# shellcheck source=packaging/test/kubernetes/machine.sh
. packaging/test/kubernetes/machine.sh
# shellcheck source=packaging/test/kubernetes/stores.sh
. packaging/test/kubernetes/stores.sh

export GLOVEBOX_URL=https://glovebox.example.com GLOVEBOX_CA_FILE=$work/ingress.crt

explain() {
  (($? != 0)) || return 0
  tail -n 5 /var/log/*.log
  kubectl get pods,events
  grep -v '"status":20.' /var/log/pods/*/*/*.log | cut -d/ -f7- | tail -n 100
} >&2

install_nodes() {
  install_chart --values packaging/test/kubernetes/small-machine.yaml "$@" >/dev/null
}

# Not with kubectl, which is slow to start, and would take the pods' processors.
pods() {
  api /api/v1/namespaces/glovebox/pods | jq --raw-output ".items | $1"
}

# There are that many pods, none is ending, and all are ready.
settled() {
  prints '^true$' pods "length == $1 and all(.metadata.deletionTimestamp == null and .status.containerStatuses[0].ready)"
}

evict() {
  api "/api/v1/namespaces/glovebox/pods/$1/eviction" --json '{"apiVersion": "policy/v1", "kind": "Eviction",
    "metadata": {"name": "'"$1"'"}}'
}

as_operator() {
  curl --silent --show-error --fail --cacert $GLOVEBOX_CA_FILE --oauth2-bearer "$operator_token" "$@"
}

sdk() {
  NODE_EXTRA_CA_CERTS=$GLOVEBOX_CA_FILE VERCEL_OIDC_TOKEN=$GLOVEBOX_TOKEN timeout 10m \
    node --require ./cli/src/main/resources/dev/glovebox/cli/redirect.cjs packaging/test/kubernetes/sdk.ts "$@"
}

# Runs a command, during which no request through the ingress may fail.
without_a_gap() {
  local client
  rm -f $work/enough
  sdk keep-listing $work/enough &
  client=$!
  "$@"
  touch $work/enough
  wait $client
}

evict_first() {
  # The finalizer keeps its exit code.
  kubectl patch pod "$first" --patch '{"metadata": {"finalizers": ["example.com/test"]}}' >/dev/null
  within 30 evict "$first"
  refuses 'disruption budget' evict "$(pods "map(.metadata.name) - [\"$first\"] | first")"
  within 120 prints '^0$' pods ".[] | select(.metadata.name == \"$first\").status.containerStatuses[0].state.terminated.exitCode"
  kubectl patch pod "$first" --type merge --patch '{"metadata": {"finalizers": null}}' >/dev/null
  within 120 settled 3
}

roll() {
  install_nodes --set replicas=3 --set settings.max-timeout=2h
  kubectl rollout status deployment/glovebox --timeout 5m >/dev/null
  within 120 settled 3
}

trap explain EXIT
start_api_server
start_stores
await_api_server
start_machine
kubectl create namespace glovebox >/dev/null
share_stores >/dev/null
make_certificate ingress 'DNS:glovebox.example.com,DNS:*.previews.example.net'
kubectl create secret tls ingress --cert $work/ingress.crt --key $work/ingress.key >/dev/null
passed "a cluster of one machine runs $(kubelet --version)"

install_nodes --set replicas=1
within 300 settled 1
first=$(pods '.[0].metadata.name')
GLOVEBOX_TOKEN=$(kubectl exec deployment/glovebox -- glovebox token create --team acme --project web)
operator_token=$(kubectl exec deployment/glovebox -- glovebox token create --team acme --project web --scope operator)
export GLOVEBOX_TOKEN
within 30 as_operator "http://$(kubectl get service glovebox --output 'jsonpath={.spec.clusterIP}'):7420/healthz"
within 30 as_operator $GLOVEBOX_URL/healthz
sdk create web
sdk use web
passed 'a node serves the SDK, a large upload, a stream and a preview through the ingress'

install_nodes --set replicas=3
within 300 settled 3
within 30 prints '^3$' sql 'SELECT count(*) FROM nodes WHERE NOT lost'
for pod_address in $(pods '.[].status.podIP'); do
  prints glovebox_node_utilization as_operator "http://$pod_address:7420/metrics"
  sdk use web
done
query=$(helm template $chart --values packaging/test/kubernetes/values.yaml --set autoscaling.kind=keda | grep -A 1 SELECT)
prints '^t$' sql "SELECT ($query) BETWEEN 0.01 AND 50"
passed 'three nodes find each other, serve a sandbox of the first, and give what the autoscalers read'

# shellcheck disable=SC2016
kubectl exec "$first" -- bash -c 'kill -KILL $(</proc/1/task/1/children)'
within 180 prints 'listening.*listening' api "/api/v1/namespaces/glovebox/pods/$first/log"
within 60 settled 3
sdk runs-on web
passed 'a sandbox outlives a crash of its server'

without_a_gap evict_first
sdk resume web
passed 'an evicted pod saves its sandbox for another to resume, and the budget refuses a second eviction'

without_a_gap roll
sdk resume web
passed 'a rolling update fails no request, and keeps the files'

as_postgres pg_ctl -D /var/lib/postgresql/data stop >/dev/null
within 60 prints '^false$' pods 'any(.status.containerStatuses[0].ready)'
within 30 prints '^0$' kubectl get poddisruptionbudget glovebox --output 'jsonpath={.status.currentHealthy}'
refuses 'disruption budget' evict "$(pods '.[0].metadata.name')"
start_postgresql
within 180 settled 3
sdk read web
passed 'without the database no pod is ready or can be evicted, and all come back with it'

for pod in $(pods '.[].metadata.name'); do
  kubectl exec "$pod" -- bash -c 'kill 1'
done
within 180 prints '^true$' pods 'all(.status.containerStatuses[0] | .ready and .lastState.terminated.exitCode == 0)'
within 30 as_operator $GLOVEBOX_URL/healthz
sdk resume web
passed 'restarted containers rejoin with their old directories'

install_nodes --set replicas=2 --set onePerMachine=true --set rollout.maxUnavailable=100%
within 180 prints '^Pending Running$' pods 'map(select(.spec.affinity).status.phase) | sort | join(" ")'
prints anti-affinity pods '.[].status.conditions[].message'
passed 'a second node waits for a machine of its own'

helm uninstall glovebox >/dev/null
within 120 settled 0
no_sandbox_runs
within 30 prints '^$' find /sys/fs/cgroup -name 'glovebox-*'
passed 'uninstalling leaves no sandbox or cgroup'
