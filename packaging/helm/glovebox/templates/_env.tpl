{{- define "glovebox.env" -}}
- name: POD_IP
  valueFrom:
    fieldRef: {fieldPath: status.podIP}
- name: GLOVEBOX_PEER_LISTEN
  value: $(POD_IP):7421
{{- range list "GLOVEBOX_DATABASE" "GLOVEBOX_MASTER_KEY" "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
- name: {{ . }}
  valueFrom:
    secretKeyRef: {name: {{ quote $.Values.secretName }}, key: {{ . }}}
{{- end }}
{{- range $name, $value := dict "AWS_ENDPOINT_URL" .Values.s3.endpoint "AWS_REGION" .Values.s3.region }}
{{- if $value }}
- name: {{ $name }}
  value: {{ quote $value }}
{{- end }}
{{- end }}
{{- $own := dict "blob-store" .Values.s3.url "public-url" .Values.publicUrl "preview-domain" .Values.previewDomain }}
{{- range $name, $value := merge $own .Values.settings }}
- name: GLOVEBOX_{{ upper $name | replace "-" "_" }}
  {{- /* Go would print a large number with an exponent. */}}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- range .Values.env }}
- {{ toJson . }}
{{- end }}
{{- end }}
