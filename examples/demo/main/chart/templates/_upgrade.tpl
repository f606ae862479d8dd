{{/* True once another version of the chart has been installed to the end. */}}
{{- define "isUpgrade" -}}
{{- $last := lookup "kustomize.toolkit.fluxcd.io/v1" "Kustomization" .Release.Namespace "platform-status" -}}
{{- $recorded := (lookup "v1" "ConfigMap" .Release.Namespace "platform-values").data | default dict -}}
{{- if eq ($recorded.version | default "") .Chart.Version -}}
{{- $recorded.is_upgrade -}}
{{- else -}}
{{- not (empty $last.status) -}}
{{- end -}}
{{- end -}}
