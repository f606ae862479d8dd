# The second release finds the Namespace and leaves it out of the manifest, so Helm deletes it.
{{- if not (lookup "v1" "Namespace" "" "workers") }}
apiVersion: v1
kind: Namespace
metadata:
  name: workers
{{- end }}
