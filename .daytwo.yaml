# daytwo checks its own chart. The other charts here are examples, and wrong on purpose.
version: 1
charts:
  - path: helm
    namespace: daytwo
