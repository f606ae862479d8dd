apiVersion: v1
kind: ConfigMap
metadata:
  name: platform-values
data:
  version: {{ .Chart.Version | quote }}
  is_upgrade: {{ include "isUpgrade" . | quote }}
  wait-for-nodes.sh: {{ .Files.Get "scripts/wait-for-nodes.sh" | quote }}
