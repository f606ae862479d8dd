# The same input gives the same value.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  instance: {{ .Release.Name | sha256sum | trunc 8 | quote }}
