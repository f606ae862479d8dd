# `dig` copes with whatever `lookup` finds.
{{- $old := lookup "v1" "ConfigMap" .Release.Namespace "settings" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  owner: {{ dig "data" "owner" "platform" $old | quote }}
