# For Sylva's sylva-core repository. Copy this file and .daytwo/ to its root, or run
#   daytwo check path/to/sylva-core --config examples/sylva/.daytwo.yaml
version: 1
charts:
  - path: charts/sylva-units
    helm: "3.17"  # later versions refuse several of these scenarios
    deployer: flux
    namespace: sylva-system
    scenarios:
      # A render takes 4 to 21 s, so most scenarios are only installed.
      - discover: test-values/*
        steps: [install]
      - discover: test-values/upgrade-workload-*
        steps: [install]
        namespace: workload
      - name: management
        toggles: ["units.*.enabled"]
      - name: workload-cluster
        namespace: workload
        toggles: ["units.*.enabled"]
