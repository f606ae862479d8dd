# The ternary is swapped: on upgrade, `cluster` does not wait for the gate.
apiVersion: v2
name: platform
version: 1.0.0
