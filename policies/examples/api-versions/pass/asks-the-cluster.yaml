# The chart asks the cluster which version it serves.
apiVersion: policy/{{ .Capabilities.APIVersions.Has "policy/v1" | ternary "v1" "v1beta1" }}
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: web}
