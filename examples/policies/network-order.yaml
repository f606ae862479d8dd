# On upgrades of workload clusters, `cluster` waited for `calico` instead of `calico-ready`,
# so nodes rolled while the network was not ready.
id: cluster-waits-for-network
check: dependency-edges
scenarios: ["*workload*"]
steps: [upgrade]
remedy: Depend on the readiness unit, so that nodes roll only once the network is up.
with:
  from: cluster
  require: [calico-ready]
  forbid: [calico]
---
# The management cluster had been fixed long before, and nobody compared the two.
id: network-gate-is-the-same-everywhere
check: dependency-edges
steps: [upgrade]
remedy: Give each unit the same network gate in management and workload clusters.
with: {from: "*", to: "calico*", same_in: [management, workload]}
