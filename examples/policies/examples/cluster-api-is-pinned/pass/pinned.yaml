# The call names the version that it was written for.
apiVersion: v1
kind: ConfigMap
metadata:
  name: wait
data:
  wait.sh: |
    kubectl wait machinedeployment.v1beta1.cluster.x-k8s.io --all --for=condition=Ready
