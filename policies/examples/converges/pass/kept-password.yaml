# The password is drawn once and read back afterwards. This holds under Helm and Flux, where lookup works.
apiVersion: v1
kind: Secret
metadata:
  name: db
data:
  {{- $stored := lookup "v1" "Secret" .Release.Namespace "db" | dig "data" "password" "" }}
  password: {{ $stored | default (randAlphaNum 24 | b64enc) | quote }}
