# The ConfigMap is renamed, and the pod still reads the old name.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-settings
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: web:1.0
      envFrom:
        - configMapRef:
            name: settings
