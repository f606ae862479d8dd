# It installs, but once `lookup` finds the ConfigMap, the template reads a map that is not there.
{{- $old := lookup "v1" "ConfigMap" .Release.Namespace "settings" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  owner: {{ and $old $old.spec.owner | default "platform" | quote }}
