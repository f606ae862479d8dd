# The chart is no longer rehearsed through `upgrade`.
apiVersion: v2
name: example
version: 1.0.0
