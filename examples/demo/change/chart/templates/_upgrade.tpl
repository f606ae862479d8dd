{{/* True once the last unit has reconciled. */}}
{{- define "isUpgrade" -}}
{{- $last := lookup "kustomize.toolkit.fluxcd.io/v1" "Kustomization" .Release.Namespace "platform-status" -}}
{{- not (empty $last.status) -}}
{{- end -}}
