# A script written for v1beta1 got whichever version the server preferred.
id: cluster-api-is-pinned
check: api-pinning
with:
  pins: {cluster.x-k8s.io: v1beta1}
