# The second release waits for the one that creates the namespace.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: database
spec:
  targetNamespace: shop
  install:
    createNamespace: true
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
spec:
  targetNamespace: shop
  dependsOn:
    - name: database
