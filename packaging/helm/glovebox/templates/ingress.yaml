{{- if .Values.ingress.enabled }}
{{- $hosts := list (include "glovebox.apiHost" .) (print "*." .Values.previewDomain) }}
{{- $vercel := ternary (list "vercel.com" "api.vercel.com" "oidc.vercel.com" "*.vercel.run") list .Values.ingress.vercelHosts }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "glovebox.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - secretName: {{ quote . }}
      hosts: {{ toJson $hosts }}
  {{- end }}
  rules:
    {{- range concat $hosts $vercel }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "glovebox.name" $ }}
                port: {name: http}
    {{- end }}
{{- end }}
