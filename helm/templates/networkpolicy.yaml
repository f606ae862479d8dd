{{- define "daytwo.toDnsAndRedis" -}}
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- if .Values.redis.enabled }}
- ports: [{port: 6379}]
  to:
    - podSelector:
        matchLabels:
          {{- include "daytwo.selector" (list . "redis") | nindent 10 }}
{{- else if .Values.networkPolicy.redisEgress }}
{{ toYaml .Values.networkPolicy.redisEgress }}
{{- end }}
{{- end }}

{{- define "daytwo.networkPolicy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "daytwo.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "daytwo.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{ include "daytwo.networkPolicy" (list . "web") }}
  ingress:
    - ports: [{port: 8080}]
      {{- with .Values.networkPolicy.webFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- include "daytwo.toDnsAndRedis" . | nindent 4 }}
---
{{ include "daytwo.networkPolicy" (list . "worker") }}
  egress:
    {{- include "daytwo.toDnsAndRedis" . | nindent 4 }}
    {{- with .Values.networkPolicy.workerEgress }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    {{- $url := include "daytwo.gitlabUrl" . | urlParse }}
    {{- $port := regexFind `:\d+$` $url.host | trimPrefix ":" | default (eq $url.scheme "http" | ternary "80" "443") }}
    - ports:
        {{- range list "443" $port | uniq }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
{{- if .Values.redis.enabled }}
---
{{ include "daytwo.networkPolicy" (list . "redis") }}
  ingress:
    - ports: [{port: 6379}]
      from:
        {{- range list "web" "worker" }}
        - podSelector:
            matchLabels:
              {{- include "daytwo.selector" (list $ .) | nindent 14 }}
        {{- end }}
{{- end }}
{{- end }}
