{{- $worker := list . "worker" }}
{{- $ca := include "daytwo.caVolume" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "daytwo.metadata" $worker | nindent 2 }}
spec:
  {{- if not .Values.worker.autoscaling.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "daytwo.selector" $worker | nindent 6 }}
  template:
    metadata:
      {{- include "daytwo.podMetadata" $worker | nindent 6 }}
    spec:
      {{- include "daytwo.pod" $worker | nindent 6 }}
      terminationGracePeriodSeconds: 30
      containers:
        - {{- include "daytwo.container" $worker | nindent 10 }}
          args: [daytwo, worker]
          env:
            {{- include "daytwo.env" . | nindent 12 }}
            - name: DAYTWO_GITLAB_URL
              value: {{ include "daytwo.gitlabUrl" . | quote }}
            - name: DAYTWO_GITLAB_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.existingSecret }}, key: DAYTWO_GITLAB_TOKEN}
            - name: DAYTWO_DATA_DIR
              value: /data
            - name: DAYTWO_SWEEP_SECONDS
              value: {{ int .Values.sweepSeconds | quote }}
            - name: DAYTWO_CACHE_MB
              value: {{ int .Values.cacheMB | quote }}
            {{- with .Values.dependencyHosts }}
            - name: DAYTWO_DEPENDENCY_HOSTS
              value: {{ join "," . | quote }}
            {{- end }}
            {{- with .Values.sourceProjects }}
            - name: DAYTWO_SOURCE_PROJECTS
              value: {{ join "," . | quote }}
            {{- end }}
            {{- with .Values.mirrors }}
            - name: DAYTWO_MIRRORS
              value: {{ join " " . | quote }}
            {{- end }}
            {{- if $ca }}
            - name: DAYTWO_CA_FILE
              value: /etc/daytwo/ca.crt
            {{- end }}
            {{- with .Values.worker.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- $alive := list "sh" "-c" `find "$DAYTWO_DATA_DIR/worker-alive" -mmin -1 | grep -q .` | toJson }}
          startupProbe:
            exec:
              command: {{ $alive }}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 24
          livenessProbe:
            exec:
              command: {{ $alive }}
            periodSeconds: 30
            timeoutSeconds: 10
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if $ca }}
            - {name: ca, mountPath: /etc/daytwo, readOnly: true}
            {{- end }}
            {{- with .Values.worker.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          emptyDir: {sizeLimit: {{ quote .Values.worker.diskLimit }}}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        {{- with $ca }}
        {{- . | nindent 8 }}
        {{- end }}
        {{- with .Values.worker.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- with .Values.worker.autoscaling }}
{{- if .enabled }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail "worker.autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "daytwo.metadata" $worker | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "daytwo.name" $ }}-worker}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    {{- toYaml .metrics | nindent 4 }}
{{- end }}
{{- end }}
