version: 1
charts:
  - path: chart
    deployer: flux
    scenarios:
      - name: management
      - name: workload
        set: [role=workload]
