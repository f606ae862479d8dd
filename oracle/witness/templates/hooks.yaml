{{- range $event := list "pre-install" "post-install" "pre-upgrade" "post-upgrade" "test" }}
{{- range $policy := list "before-hook-creation" "hook-succeeded" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $event }}-{{ $policy }}
  annotations:
    helm.sh/hook: {{ $event }}
    helm.sh/hook-delete-policy: {{ $policy }}
data:
  revision: {{ $.Release.Revision | quote }}
{{- end }}
{{- end }}
