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
  name: cluster
spec:
  interval: 10m
  chartRef: {kind: OCIRepository, name: cluster}
  dependsOn:
    - name: {{ .Release.IsUpgrade | ternary "network-ready" "network" }}
