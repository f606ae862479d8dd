{{/* Short enough for the labels that a StatefulSet derives from it. A Service's name has no dot and starts with a letter. */}}
{{- define "daytwo.name" -}}
{{- $release := .Release.Name | replace "." "-" -}}
{{- $name := ternary $release (printf "daytwo-%s" $release) (regexMatch "^([a-z].*)?daytwo" $release) -}}
{{- if gt (len $name) 46 -}}
{{- printf "%s-%s" (trunc 37 $name) (sha256sum $name | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "daytwo.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "daytwo.gitlabUrl" -}}
{{ required "set gitlab.url to your GitLab's address, such as https://gitlab.example.com" .Values.gitlab.url }}
{{- end }}

{{/* The templates that take a list take the root context and a component: web, worker or redis. */}}
{{- define "daytwo.selector" -}}
app.kubernetes.io/name: daytwo
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "daytwo.metadata" -}}
{{- $root := first . -}}
name: {{ include "daytwo.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "daytwo.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* No version here: a new chart alone restarts no pod. */}}
{{- define "daytwo.podMetadata" -}}
{{- $component := get (first .).Values (last .) -}}
labels:
  {{- merge (include "daytwo.selector" . | fromYaml) ($component.podLabels | default dict) | toYaml | nindent 2 }}
{{- with $component.podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "daytwo.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
{{- /* A Service named daytwo-web would otherwise add variables that look like settings. */}}
enableServiceLinks: false
securityContext:
  {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- range $key, $value := merge (pick (get $values (last .)) "nodeSelector" "tolerations" "affinity") (pick $values "imagePullSecrets") }}
{{- with $value }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "daytwo.container" -}}
{{- $values := (first .).Values -}}
{{- $component := get $values (last .) -}}
name: {{ last . }}
image: {{ $component.image | default (include "daytwo.image" (first .)) | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources:
  {{- toYaml $component.resources | nindent 2 }}
{{- end }}

{{/* What web and workers share. Workers have the webhook's secrets for `daytwo hook install` and `daytwo doctor`. */}}
{{- define "daytwo.env" -}}
- name: DAYTWO_WEBHOOK_SECRET
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.existingSecret }}, key: DAYTWO_WEBHOOK_SECRET, optional: true}
- name: DAYTWO_SIGNING_TOKEN
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.existingSecret }}, key: DAYTWO_SIGNING_TOKEN, optional: true}
{{- if .Values.redis.enabled }}
{{- /* DAYTWO_ keeps it from the programs that daytwo starts. */}}
- name: DAYTWO_CHART_REDIS_PASSWORD
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.existingSecret }}, key: REDIS_PASSWORD}
- name: DAYTWO_REDIS_URL
  value: redis://:$(DAYTWO_CHART_REDIS_PASSWORD)@{{ include "daytwo.name" . }}-redis:6379
{{- else }}
- name: DAYTWO_REDIS_URL
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.existingSecret }}, key: DAYTWO_REDIS_URL}
{{- end }}
{{- end }}

{{- define "daytwo.caVolume" -}}
{{- with .Values.privateCA }}
{{- if and .configMap .secret }}
{{- fail "set privateCA.configMap or privateCA.secret, not both" }}
{{- else if .configMap -}}
- name: ca
  configMap:
    name: {{ quote .configMap }}
    items: [{key: {{ quote .key }}, path: ca.crt}]
{{- else if .secret -}}
- name: ca
  secret:
    secretName: {{ quote .secret }}
    items: [{key: {{ quote .key }}, path: ca.crt}]
{{- end }}
{{- end }}
{{- end }}
