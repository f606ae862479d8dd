# Every upgrade draws a new password, while the database still has the first one.
apiVersion: v1
kind: Secret
metadata:
  name: db
data:
  password: {{ randAlphaNum 24 | b64enc | quote }}
