# The status has other fields once the server prefers a newer version.
apiVersion: batch/v1
kind: Job
metadata:
  name: wait
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: wait
          image: example.com/kubectl
          command: [sh, -c]
          args:
            - kubectl wait machinedeployment workers --for=jsonpath='{.status.updatedReplicas}'=3
