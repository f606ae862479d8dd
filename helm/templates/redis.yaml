{{- if .Values.redis.enabled }}
{{- $redis := list . "redis" }}
{{- $name := printf "%s-redis" (include "daytwo.name" .) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "daytwo.metadata" $redis | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # With OrderedReady, a pod that never gets ready also blocks the upgrade that would mend it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "daytwo.selector" $redis | nindent 6 }}
  template:
    metadata:
      {{- include "daytwo.podMetadata" $redis | nindent 6 }}
    spec:
      {{- include "daytwo.pod" $redis | nindent 6 }}
      containers:
        - {{- include "daytwo.container" $redis | nindent 10 }}
          workingDir: /data
          # The password goes in on standard input, so that it is in no command line.
          command:
            - sh
            - -c
            - |
              case "$REDISCLI_AUTH" in "" | *[!A-Za-z0-9._~-]*)
                echo "REDIS_PASSWORD goes into a URL: use letters and digits, and no newline at its end" >&2
                exit 1
              esac
              exec redis-server - "$@" <<END
              requirepass $REDISCLI_AUTH
              END
            - redis-server
          args:
            - --port
            - "6379"
            - --appendonly
            - "yes"
            - --save
            - ""
            - --maxmemory
            - {{ mul 2 .Values.cacheMB | max 256 }}mb
            - --maxmemory-policy
            - noeviction
          ports:
            - {name: redis, containerPort: 6379}
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.existingSecret }}, key: REDIS_PASSWORD}
          {{- $answers := list "sh" "-c" "redis-cli -p 6379 ping | grep -q PONG" | toJson }}
          startupProbe:
            exec:
              command: {{ $answers }}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            exec:
              command: {{ $answers }}
            timeoutSeconds: 5
          readinessProbe:
            exec:
              command: {{ $answers }}
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          {{- if .Values.redis.persistence.enabled }}
          persistentVolumeClaim: {claimName: {{ $name }}}
          {{- else }}
          emptyDir: {sizeLimit: {{ quote .Values.redis.persistence.size }}}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "daytwo.metadata" $redis | nindent 2 }}
spec:
  selector:
    {{- include "daytwo.selector" $redis | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- with .Values.redis.persistence }}
{{- if .enabled }}
---
# Not a volumeClaimTemplate, whose size could never change.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "daytwo.metadata" $redis | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .size }}}
{{- end }}
{{- end }}
{{- end }}
