# The server chooses the version, and with it the shape of the status.
apiVersion: v1
kind: ConfigMap
metadata:
  name: wait
data:
  wait.sh: |
    kubectl wait machinedeployment --all --for=condition=Ready
