{{- define "glovebox.name" -}}
{{ ternary .Release.Name (print .Release.Name "-glovebox") (contains "glovebox" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "glovebox.selector" -}}
app.kubernetes.io/name: glovebox
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "glovebox.metadata" -}}
name: {{ include "glovebox.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "glovebox.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "glovebox.apiHost" -}}
{{ (urlParse .Values.publicUrl).hostname }}
{{- end }}

{{- define "glovebox.scalingBehavior" -}}
scaleDown:
  stabilizationWindowSeconds: {{ .Values.autoscaling.scaleInSeconds }}
  policies:
    - type: Pods
      value: 1
      periodSeconds: {{ .Values.autoscaling.scaleInSeconds }}
{{- end }}
