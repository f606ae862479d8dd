# The first release records its chart version, and only another version is an upgrade.
{{- $recorded := lookup "v1" "ConfigMap" .Release.Namespace "state" }}
{{- $first := dig "data" "first_version" .Chart.Version $recorded }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: state
data:
  is_upgrade: {{ ne $first .Chart.Version | quote }}
  first_version: {{ $first | quote }}
