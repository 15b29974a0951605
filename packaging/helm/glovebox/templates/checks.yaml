{{- /* What values.schema.json cannot say, or not clearly. */}}
{{- with .Values }}
{{- $_ := required "set image.repository to where you pushed what scripts/image made" .image.repository }}
{{- $_ = required "set secretName to a Secret with GLOVEBOX_DATABASE, GLOVEBOX_MASTER_KEY, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" .secretName }}
{{- $_ = required "set s3.url, such as s3://glovebox" .s3.url }}
{{- $_ = required "set s3.endpoint, or s3.region for Amazon's" (or .s3.endpoint .s3.region) }}
{{- $_ = required "set publicUrl, such as https://glovebox.example.com" .publicUrl }}
{{- $_ = required "set previewDomain, such as previews.example.net" .previewDomain }}
{{- if hasSuffix (print "." .previewDomain) (print "." (include "glovebox.apiHost" $)) }}
{{- fail "publicUrl must not be in previewDomain, where a guest's page can set cookies" }}
{{- end }}
{{- range list "database" "master-key-file" "blob-store" "public-url" "preview-domain" "listen" "peer-listen" "tls-cert" "tls-key" "data-dir" "cache-dir" "cgroup" "keep-running" }}
{{- if hasKey $.Values.settings . }}
{{- fail (printf "remove settings.%s, which the chart decides" .) }}
{{- end }}
{{- end }}
{{- if le (int .shutdown.graceSeconds) (int .shutdown.delaySeconds) }}
{{- fail "shutdown.graceSeconds must be more than shutdown.delaySeconds, or no sandbox would be saved" }}
{{- end }}
{{- if gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas) }}
{{- fail "autoscaling.minReplicas must not be more than autoscaling.maxReplicas" }}
{{- end }}
{{- end }}
