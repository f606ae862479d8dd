# The call names the version whose fields it reads.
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
            - kubectl wait machinedeployment.v1beta1.cluster.x-k8s.io workers --for=jsonpath='{.status.updatedReplicas}'=3
