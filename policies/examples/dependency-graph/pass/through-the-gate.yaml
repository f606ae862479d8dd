# `ingress` waits for the gate, and the gate for `network`.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: network
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: network}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: network-ready
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: network-ready}
  dependsOn:
    - name: network
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ingress
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: ingress}
  dependsOn:
    - name: network-ready
