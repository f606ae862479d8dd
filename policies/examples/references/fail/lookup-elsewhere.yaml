# The lookup never finds the ConfigMap, which is written to another namespace.
{{- $earlier := lookup "v1" "ConfigMap" .Release.Namespace "installation" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: installation
  namespace: kube-system
data:
  firstVersion: {{ dig "data" "firstVersion" .Chart.Version $earlier | quote }}
