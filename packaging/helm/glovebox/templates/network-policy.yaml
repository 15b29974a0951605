{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "glovebox.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "glovebox.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7420}]
      from: {{ toJson .Values.networkPolicy.apiFrom }}
    - ports: [{port: 7421}]
      from:
        - podSelector:
            matchLabels:
              {{- include "glovebox.selector" . | nindent 14 }}
{{- end }}
