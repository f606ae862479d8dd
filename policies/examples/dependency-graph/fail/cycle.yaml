# Each unit waits for the other, so neither starts.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ingress
spec:
  dependsOn:
    - name: certificates
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: certificates
spec:
  dependsOn:
    - name: ingress
