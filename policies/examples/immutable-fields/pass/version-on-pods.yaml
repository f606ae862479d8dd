# The version labels the pods, but does not select them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, version: "{{ .Chart.Version }}"}
    spec:
      containers:
        - {name: web, image: "web:1"}
