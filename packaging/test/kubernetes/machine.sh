#!/bin/bash
# Makes the namespaces a machine of the cluster, with its controllers, DNS and ingress. Sourced after control-plane.sh.
# shellcheck source=scripts/lib/oci.sh
. scripts/lib/oci.sh

: "${work:?}" "${address:?}"
containerd=$PWD/.build/containerd

start_controllers() {
  local program
  for program in kube-controller-manager kube-scheduler; do
    start $program $program --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
  done
}

# Without CAP_SYS_RESOURCE, which some hosts withhold, nothing may lower its score for the out-of-memory killer.
start_containerd() {
  mkdir "$work"/{cni,pause}
  cat >"$work/cni/pods.conflist" <<EOF
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.201.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
EOF
  cat >"$work/containerd.toml" <<EOF
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "$containerd/usr/lib/cni", conf_dir = "$work/cni"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {BinaryName = "$PWD/packaging/test/kubernetes/runc.sh"}
EOF
  start containerd containerd --config "$work/containerd.toml"
  tar --create --file "$work/pause/layer.tar" --directory "$containerd/usr/bin" catatonit
  write_image "$work/pause/image.tar" localhost/pause:1 '{"Entrypoint": ["/catatonit", "-P"]}' "$work/pause/layer.tar"
  within 30 ctr version
  ctr --namespace k8s.io images import "$work/pause/image.tar" >/dev/null
  ctr --namespace k8s.io images import /run/image.tar >/dev/null
}

# The kubelet insists on these settings of the whole host's, so it is shown files that have them.
mask_sysctls() {
  local setting
  for setting in vm/{overcommit_memory=1,panic_on_oom=0} kernel/{panic=10,panic_on_oops=1} \
    kernel/keys/{root_maxkeys=1000000,root_maxbytes=25000000}; do
    echo "${setting#*=}" >"$work/${setting##*/}"
    mount --bind "$work/${setting##*/}" "/proc/sys/${setting%=*}"
  done
}

start_kubelet() {
  mask_sysctls
  cat >"$work/kubelet.yaml" <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [$address]
clusterDomain: cluster.local
resolvConf: ''
evictionHard: {memory.available: 100Mi}
failSwapOn: false
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
oomScoreAdj: $(</proc/self/oom_score_adj)
protectKernelDefaults: true
volumePluginDir: /var/lib/kubelet/volume-plugins
EOF
  start kubelet kubelet --config "$work/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$address"
}

start_network() {
  echo 1 >/proc/sys/net/ipv4/ip_forward
  ip route add 10.96.0.0/16 dev machine
  start kube-proxy kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode nftables --cluster-cidr 10.201.0.0/24 \
    --conntrack-max-per-core 0 --oom-score-adj "$(</proc/self/oom_score_adj)"
  # Every name is this machine's.
  cat >"$work/Corefile" <<EOF
.:53 {
  bind $address
  template IN A {
    answer "{{ .Name }} 60 IN A $address"
  }
  template ANY ANY
}
EOF
  start coredns coredns -conf "$work/Corefile"
  echo "nameserver $address" >"$work/resolv.conf"
  mount --bind "$work/resolv.conf" /etc/resolv.conf
  start traefik traefik --global.checkNewVersion=false --providers.kubernetesIngress \
    --entryPoints.https.address=:443 --entryPoints.https.http.tls
}

require_confinement() {
  local path
  for path in /etc /proc/sys/{kernel/panic,vm/overcommit_memory} /sys/kernel; do
    [[ ,$(findmnt --noheadings --output OPTIONS --target "$path" | tail -n 1) == ,ro,* ]]
  done
  prints '^$' find /dev -type b
  prints '^$' ip route show default
  fails grep -v ':/$' /proc/self/cgroup
}

start_machine() {
  require_confinement
  start_controllers
  start_containerd
  start_kubelet
  start_network
  within 120 kubectl wait node/machine --for condition=Ready
}
