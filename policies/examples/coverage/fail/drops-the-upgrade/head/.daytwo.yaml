version: 1
charts:
  - path: chart
    steps: [install]
