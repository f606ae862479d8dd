# Neither the chart nor any unit creates the namespace.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
spec:
  targetNamespace: shop
