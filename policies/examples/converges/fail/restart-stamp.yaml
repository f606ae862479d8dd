# The revision stands in the pod template, so an upgrade that changes nothing restarts the pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        example.com/revision: {{ .Release.Revision | quote }}
    spec:
      containers:
        - {name: web, image: "web:1"}
