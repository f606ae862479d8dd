# For benchmarks/merges.py, with a clone of Sylva's sylva-core.
version: 1
charts:
  - path: charts/sylva-units
    helm: "3.17"
    deployer: flux
    steps: [install, upgrade]
    scenarios:
      - discover: test-values/management
        namespace: sylva-system
      - discover: test-values/workload-cluster
        namespace: wc1
