# docs/kubernetes.md is the manual.

image:
  # Required: where you pushed what scripts/image made, such as registry.example.com/glovebox.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  # Used in place of the tag.
  digest: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret with GLOVEBOX_DATABASE, GLOVEBOX_MASTER_KEY, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
secretName: ''

s3:
  # Required: s3://BUCKET or s3://BUCKET/PREFIX.
  url: ''
  # One of these two is required.
  endpoint: ''
  region: ''

# Required: where clients reach the API, such as https://glovebox.example.com.
publicUrl: ''
# Required: previews are sb-….DOMAIN. It must hold nothing else.
previewDomain: ''

# Any other options of 'glovebox serve'.
settings:
  # A node must refuse sandboxes before its kubelet starts to evict pods.
  memory-reserve: 2G
  disk-reserve: 20G
# More variables, as in a container's env.
env: []
# A ConfigMap of certificate authorities, whose keys become files in /etc/glovebox/authorities.
authoritiesConfigMap: ''

# Not used with autoscaling.
replicas: 2
# A node counts its machine's memory as its own. Turn this off only for tests.
onePerMachine: true
nodeSelector: {}
tolerations: []
priorityClassName: ''
podAnnotations: {}
# A node knows nothing of a limit on memory, and the kernel would kill sandboxes to hold one.
resources:
  requests:
    cpu: '1'
    memory: 2Gi
# The source of the data directory's volume, such as {ephemeral: …}. Default: an emptyDir.
dataVolume: {}

shutdown:
  # How long a pod serves on, so that proxies have dropped it before it drains.
  delaySeconds: 10
  # How long it has in all. What it has not saved by then is lost.
  graceSeconds: 900

rollout:
  # With onePerMachine a surge needs a spare machine, and waits for ever without one.
  maxSurge: 0
  maxUnavailable: 1
  minReadySeconds: 10

disruptionBudget:
  maxUnavailable: 1

ingress:
  enabled: true
  className: ''
  # A certificate for publicUrl's host and *.previewDomain. Empty if TLS ends before the ingress.
  tlsSecretName: ''
  # Vercel's clients keep Vercel's names in their Host header. Only one release can have them at an ingress controller.
  vercelHosts: true
  # No buffering, no limit on bodies, and patience with silent streams.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: '0'
    nginx.ingress.kubernetes.io/proxy-buffering: 'off'
    nginx.ingress.kubernetes.io/proxy-request-buffering: 'off'
    nginx.ingress.kubernetes.io/proxy-read-timeout: '3600'
    nginx.ingress.kubernetes.io/proxy-send-timeout: '3600'

networkPolicy:
  enabled: true
  # Who may reach the API, as in a rule's 'from'. Default: anyone.
  apiFrom: []

autoscaling:
  # none, hpa (on the gauge glovebox_node_utilization) or keda (on the table 'nodes').
  kind: none
  minReplicas: 2
  maxReplicas: 10
  targetPercent: 60
  # To remove a node stops its sandboxes. So one goes only after this long with too many, and one in each such period.
  scaleInSeconds: 1800
