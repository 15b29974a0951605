{{- $scaling := .Values.autoscaling }}
{{- if eq $scaling.kind "hpa" }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "glovebox.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "glovebox.name" . }}}
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  behavior:
    {{- include "glovebox.scalingBehavior" . | nindent 4 }}
  metrics:
    - type: Pods
      pods:
        metric: {name: glovebox_node_utilization}
        target: {type: AverageValue, averageValue: {{ mul $scaling.targetPercent 10 }}m}
{{- else if eq $scaling.kind "keda" }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "glovebox.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "glovebox.name" . }}}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        {{- include "glovebox.scalingBehavior" . | nindent 8 }}
  triggers:
    - type: postgresql
      metricType: AverageValue
      metadata:
        connectionFromEnv: GLOVEBOX_DATABASE
        targetQueryValue: {{ quote $scaling.targetPercent }}
        # The sum of the live nodes' percentages. One with no room is full, whatever took the room.
        query: >-
          SELECT coalesce(sum(CASE WHEN room = 0 THEN 100 ELSE 100.0 * guests / (guests + room) END), 0)::float8
          FROM nodes WHERE NOT draining AND NOT lost AND expires_at > extract(epoch FROM now()) * 1000
{{- end }}
