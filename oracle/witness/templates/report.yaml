{{- $namespace := .Release.Namespace }}
{{- $seen := dict }}
{{- $wanted := list "v1 ConfigMap" "v1 Secret" "v1 Service" "v1 PersistentVolumeClaim" "apps/v1 Deployment"
      "apps/v1 StatefulSet" "rbac.authorization.k8s.io/v1 RoleBinding" "witness.example.com/v1 Token" }}
{{- range $wanted }}
  {{- $type := splitList " " . }}
  {{- range (lookup (first $type) (last $type) $namespace "").items }}
    {{- if not (regexMatch "^(report|sh\\.helm\\.)" .metadata.name) }}
      {{- $live := lookup (first $type) (last $type) $namespace .metadata.name }}
      {{- $metadata := omit $live.metadata "managedFields" "uid" "resourceVersion" "creationTimestamp" }}
      {{- $_ := set $seen (printf "%s/%s" $live.kind .metadata.name) (set (omit $live "status") "metadata" $metadata) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $served := list }}
{{- range .Capabilities.APIVersions }}
  {{- /* Less other tests' CRDs, and the kinds of subresources, which no manifest can hold. */}}
  {{- if not (regexMatch "\\d\\.example\\.com|/(Scale|Eviction|TokenRequest|\\w+Options)$" .) }}
    {{- $served = append $served . }}
  {{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: report
data:
  release: {{ list .Release.Revision .Release.IsInstall .Release.IsUpgrade .Chart.Version | toJson | quote }}
  kube: {{ list .Capabilities.KubeVersion.Major .Capabilities.KubeVersion.Minor | toJson | quote }}
  served: {{ $served | uniq | sortAlpha | toJson | quote }}
  objects: {{ $seen | toJson | quote }}
  absent: {{ lookup "v1" "Secret" $namespace "absent" | toJson | quote }}
  namespace: {{ pick (lookup "v1" "Namespace" "" $namespace) "spec" "status" | toJson | quote }}
  system: {{ (lookup "v1" "Namespace" "" "kube-system").metadata.labels | toJson | quote }}
  claim: {{ dig "status" "phase" "" (lookup "v1" "PersistentVolumeClaim" $namespace "data") | eq "Bound" | quote }}
