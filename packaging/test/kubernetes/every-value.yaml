# Takes each branch of the templates that values.yaml does not.
image:
  repository: registry.example.com/glovebox
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullSecrets: [registry]
s3: {endpoint: '', region: eu-west-1}
settings: {max-processes: 1000000, no-console: false}
env: [{name: AWS_CA_BUNDLE, value: /etc/glovebox/authorities/s3.crt}]
authoritiesConfigMap: authorities
onePerMachine: false
nodeSelector: {pool: sandboxes}
tolerations: [{key: pool, value: sandboxes, effect: NoSchedule}]
priorityClassName: sandboxes
podAnnotations: {example.com/owner: platform}
dataVolume:
  ephemeral:
    volumeClaimTemplate:
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 500Gi}}}
rollout: {maxSurge: 25%, maxUnavailable: 0}
ingress: {className: public, tlsSecretName: certificate, vercelHosts: false}
networkPolicy:
  apiFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
autoscaling: {kind: hpa, targetPercent: 75}
