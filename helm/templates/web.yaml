{{- $web := list . "web" }}
{{- $ca := include "daytwo.caVolume" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "daytwo.metadata" $web | nindent 2 }}
spec:
  replicas: {{ .Values.web.replicas }}
  # GitLab sends no event twice, so a pod leaves only once its successor is ready.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "daytwo.selector" $web | nindent 6 }}
  template:
    metadata:
      {{- include "daytwo.podMetadata" $web | nindent 6 }}
    spec:
      {{- include "daytwo.pod" $web | nindent 6 }}
      {{- if not .Values.web.affinity }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "daytwo.selector" $web | nindent 14 }}
      {{- end }}
      containers:
        - {{- include "daytwo.container" $web | nindent 10 }}
          args: [daytwo, serve, --host, 0.0.0.0, --port, "8080"]
          ports:
            - {name: http, containerPort: 8080}
          env:
            {{- include "daytwo.env" . | nindent 12 }}
            {{- with .Values.web.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is leaving.
            preStop:
              exec:
                command: [sleep, "5"]
          {{- if $ca }}
          volumeMounts:
            - {name: ca, mountPath: /etc/daytwo, readOnly: true}
      volumes:
        {{- $ca | nindent 8 }}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "daytwo.metadata" $web | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "daytwo.selector" $web | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
{{- if gt (int .Values.web.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "daytwo.metadata" $web | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "daytwo.selector" $web | nindent 6 }}
{{- end }}
