id: cluster-waits-for-network
check: dependency-edges
scenarios: [workload-cluster]
steps: [upgrade]
remedy: Depend on calico-ready, so that nodes roll only once the network is up.
with:
  from: cluster
  require: [calico-ready]
  forbid: [calico]
---
id: network-gate-is-the-same-everywhere
check: dependency-edges
steps: [upgrade]
remedy: Give the unit the same edges to Calico in management and workload clusters.
with: {from: "*", to: "calico*", same_in: [management, workload-cluster]}
---
# A one-shot unit makes the operator start one more release as soon as the install completes.
id: is-upgrade-survives-the-extra-pass
check: stable-flag
scenarios: [management, workload-cluster]
with:
  object: Secret/sylva-units-values
  field: stringData.values._internal.state.is_upgrade
  expect: {install: false, upgrade: true}
---
id: cluster-api-is-pinned
check: api-pinning
with:
  pins: {cluster.x-k8s.io: v1beta1}
  missing_fields:
    rke2controlplanes.v1beta1.controlplane.cluster.x-k8s.io: [status.updatedReplicas]
---
# A cluster has one management release, and one release for each workload cluster's namespace.
id: ownership
with: {installed_once: [management]}
