apiVersion: v2
name: witness
description: Writes down all that a template can learn of its release and its cluster.
version: 1.0.0
appVersion: 1.0.0
