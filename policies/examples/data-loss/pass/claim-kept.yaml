# The release before marked the old claim to be kept, so its data can still be copied.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
