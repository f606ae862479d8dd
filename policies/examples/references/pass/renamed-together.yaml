# The ConfigMap and the reference to it are renamed together.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-settings
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web:1.0
          envFrom:
            - configMapRef:
                name: web-settings
