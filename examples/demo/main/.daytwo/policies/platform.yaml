id: is-upgrade-survives-the-extra-pass
check: stable-flag
with:
  object: ConfigMap/platform-values
  field: data.is_upgrade
  expect: {install: false, upgrade: true}
---
id: cluster-waits-for-network
check: dependency-edges
steps: [upgrade]
remedy: Depend on the readiness unit, so that nodes roll only once the network is up.
with:
  from: cluster
  require: [calico-ready]
---
id: cluster-api-is-pinned
check: api-pinning
with:
  pins: {cluster.x-k8s.io: v1beta1}
