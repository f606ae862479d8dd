id: dependency-edges
check: dependency-edges
steps: [upgrade]
with:
  from: cluster
  require: [network-ready]
  forbid: [network]
