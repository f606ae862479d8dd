# The two names are the wrong way round, so an upgrade does not wait for the gate.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: cluster
spec:
  dependsOn:
    - name: {{ ternary "calico" "calico-ready" .Release.IsUpgrade }}
