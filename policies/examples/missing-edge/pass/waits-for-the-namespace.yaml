# The second release waits for the one that creates the namespace.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: database
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: database}
  targetNamespace: shop
  install:
    createNamespace: true
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: web}
  targetNamespace: shop
  dependsOn:
    - name: database
