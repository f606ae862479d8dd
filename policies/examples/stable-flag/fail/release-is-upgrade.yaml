# .Release.IsUpgrade is already true when an install that timed out is tried again.
apiVersion: v1
kind: ConfigMap
metadata:
  name: state
data:
  is_upgrade: {{ .Release.IsUpgrade | quote }}
