version: 1
charts:
  - path: chart
    scenarios:
      - name: default
      - {name: large, set: [replicas=3]}
