# The install works. The next chart version changes the selector, and its upgrade is refused.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web, version: "{{ .Chart.Version }}"}
  template:
    metadata:
      labels: {app: web, version: "{{ .Chart.Version }}"}
    spec:
      containers:
        - {name: web, image: "web:1"}
