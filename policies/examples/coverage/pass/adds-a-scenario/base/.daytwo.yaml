version: 1
charts:
  - path: chart
