#!/bin/sh
set -e
kubectl wait cluster.v1beta1.cluster.x-k8s.io/main --for=condition=Ready
