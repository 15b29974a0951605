apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "glovebox.metadata" . | nindent 2 }}
spec:
  {{- if eq .Values.autoscaling.kind "none" }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  minReadySeconds: {{ .Values.rollout.minReadySeconds }}
  # A new pod may have to wait for the old one's machine.
  progressDeadlineSeconds: {{ add .Values.shutdown.graceSeconds .Values.rollout.minReadySeconds 600 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: {{ .Values.rollout.maxSurge }}
      maxUnavailable: {{ .Values.rollout.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "glovebox.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "glovebox.selector" . | nindent 8 }}
      annotations:
        # Or its emptyDirs would keep the cluster autoscaler from ever draining its machine.
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: data,cache,run,tmp
        {{- range $name, $value := .Values.podAnnotations }}
        {{ $name }}: {{ quote $value }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named glovebox would set GLOVEBOX_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.shutdown.graceSeconds }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux" "kubernetes.io/arch" "amd64") .Values.nodeSelector | toJson }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- if .Values.onePerMachine }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            # Of any release, in any namespace.
            - topologyKey: kubernetes.io/hostname
              namespaceSelector: {}
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: glovebox
      {{- end }}
      containers:
        - name: glovebox
          {{- with .Values.image }}
          image: {{ print .repository (ternary (print "@" .digest) (print ":" (default $.Chart.AppVersion .tag)) (not (empty .digest))) | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          securityContext:
            # No capability gives it loop devices, or cgroups and /proc/sys/net that it can write.
            privileged: true
            readOnlyRootFilesystem: true
          env:
            {{- include "glovebox.env" . | nindent 12 }}
          ports:
            - name: http
              containerPort: 7420
            - name: peer
              containerPort: 7421
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          # Not /healthz, which fails with the database. A restart ends every sandbox, so it is slow to come.
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 12
          lifecycle:
            preStop:
              sleep: {seconds: {{ .Values.shutdown.delaySeconds }}}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/glovebox}
            - {name: cache, mountPath: /var/cache/glovebox}
            - {name: run, mountPath: /run}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.authoritiesConfigMap }}
            - {name: authorities, mountPath: /etc/glovebox/authorities, readOnly: true}
            {{- end }}
      volumes:
        - name: data
          {{- default (dict "emptyDir" dict) .Values.dataVolume | toYaml | nindent 10 }}
        - {name: cache, emptyDir: {}}
        - {name: run, emptyDir: {medium: Memory}}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.authoritiesConfigMap }}
        - {name: authorities, configMap: {name: {{ quote . }}}}
        {{- end }}
