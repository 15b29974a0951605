#!/bin/bash
# Checks the chart against an API server, with no controller or kubelet.
# shellcheck source=packaging/test/kubernetes/control-plane.sh
. packaging/test/kubernetes/control-plane.sh

deployment=apps/v1/deployments
pod=.spec.template.spec
container="$pod.containers[0]"

render() {
  helm template glovebox $chart --values packaging/test/kubernetes/values.yaml "$@"
}

# Takes GROUP/VERSION/KIND.
object() {
  api "/apis/${1%/*}/namespaces/glovebox/${1##*/}/glovebox"
}

# Takes that, then conditions in jq's language.
has() {
  local found condition
  found=$(object "$1")
  for condition in "${@:2}"; do
    jq --exit-status "$condition" <<<"$found" >/dev/null || { echo "not so of $1: $condition" >&2 && return 1; }
  done
}

start_api_server

helm lint --quiet --strict $chart --values packaging/test/kubernetes/values.yaml
prints "appVersion: $(sed -n 's#.*<version>\(.*\)</version>#\1#p' pom.xml | head -n 1)" helm show chart $chart
for value in image.repository secretName s3.url s3.endpoint publicUrl previewDomain; do
  refuses "set $value" render --set "$value="
done
refuses publicUrl render --set publicUrl=glovebox.example.com
refuses 'must not be in previewDomain' render --set previewDomain=example.com
refuses "'replica' not allowed" render --set replica=3
refuses max-cpus render --set settings.max-cpus=4
refuses 'remove settings.database' render --set settings.database=postgresql://db.example.com/glovebox
refuses 'no sandbox would be saved' render --set shutdown.delaySeconds=900
refuses 'must not be more' render --set autoscaling.minReplicas=11
prints 'kind: ScaledObject.*FROM nodes' render --set autoscaling.kind=keda
passed 'the chart lints, and refuses missing and wrong values by name'

await_api_server
install_chart >/dev/null
[[ $(helm get manifest glovebox | sed -n 's/^kind: //p' | sort | xargs) == 'Deployment Ingress NetworkPolicy PodDisruptionBudget Service' ]]
has $deployment '.spec.replicas == 2' '.spec.strategy.rollingUpdate == {maxSurge: 0, maxUnavailable: 1}' \
  "$pod | .automountServiceAccountToken == false and (.hostNetwork or .hostPID or .hostIPC | not)" \
  "$pod | all(.volumes[]; .emptyDir) and .terminationGracePeriodSeconds == 900" \
  "$pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey" \
  "$container | .securityContext.readOnlyRootFilesystem and .lifecycle.preStop.sleep.seconds == 10" \
  "$container | .startupProbe and .readinessProbe.httpGet.path == \"/healthz\" and .livenessProbe.tcpSocket" \
  "$container | [.env[] | select(.name | test(\"KEY|DATABASE\")).valueFrom.secretKeyRef.name] == [range(4) | \"glovebox\"]"
has policy/v1/poddisruptionbudgets '.spec.maxUnavailable == 1'
has networking.k8s.io/v1/ingresses '["glovebox.example.com", "*.previews.example.net", "vercel.com"] - [.spec.rules[].host] == []'
has networking.k8s.io/v1/networkpolicies \
  '.spec | [.ingress[] | [.ports[].port, .from]] == [[7420, null], [7421, [{podSelector}]]]'
passed 'it installs with no role, token or secret of its own, and opens the peer port only to peers'

install_chart --values packaging/test/kubernetes/every-value.yaml >/dev/null
has $deployment "$pod | .affinity == null and .volumes[0].ephemeral and .nodeSelector.pool == \"sandboxes\"" \
  "$container.image | test(\"^registry.example.com/glovebox@sha256:\")" \
  "$container.env | from_entries | .GLOVEBOX_MAX_PROCESSES == \"1000000\" and .GLOVEBOX_NO_CONSOLE == \"false\"" \
  "$container.env | from_entries | .AWS_REGION == \"eu-west-1\" and .AWS_CA_BUNDLE and (has(\"AWS_ENDPOINT_URL\") | not)"
has networking.k8s.io/v1/ingresses '.spec | .tls[0].hosts == [.rules[].host]'
has autoscaling/v2/horizontalpodautoscalers '.spec.metrics[0].pods.target.averageValue == "750m"' \
  '.spec.behavior.scaleDown.policies == [{type: "Pods", value: 1, periodSeconds: 1800}]'
helm uninstall glovebox >/dev/null
refuses NotFound object $deployment
passed 'it upgrades to every other value, and uninstalls'
