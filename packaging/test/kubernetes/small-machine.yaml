# For several nodes on the test's one machine.
authoritiesConfigMap: authorities
image: {pullPolicy: Never}
ingress: {tlsSecretName: ingress}
onePerMachine: false
resources: {requests: {cpu: 300m, memory: 256Mi}}
rollout: {minReadySeconds: 0}
settings: {disk-reserve: 2G, memory-reserve: 512M, isolation: gvisor, pool: 1, lease: 1m}
shutdown: {delaySeconds: 5}
