# Every scenario has the same gate.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: cluster
spec:
  dependsOn:
    - name: calico-ready
