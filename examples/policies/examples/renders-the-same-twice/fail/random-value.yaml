# Every dry run differs from what is deployed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  instance: {{ randAlphaNum 8 | quote }}
