# The objects that pairs.yaml edits. Unless it says otherwise, each is of the kind that it is listed under,
# and is named after the pair.

Pod:
  apiVersion: v1
  spec: &pod {containers: [{name: app, image: "app:1"}]}
Deployment: &workload
  apiVersion: apps/v1
  spec: &replicated
    selector: {matchLabels: {app: NAME}}
    template: {metadata: {labels: {app: NAME}}, spec: *pod}
DaemonSet: *workload
ReplicaSet: *workload
PersistentVolumeClaim:
  apiVersion: v1
  spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
StatefulSet:
  apiVersion: apps/v1
  spec: {<<: *replicated, serviceName: db, volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]}
Job:
  apiVersion: batch/v1
  spec: &job {template: {spec: {<<: *pod, restartPolicy: Never}}}
CronJob: {apiVersion: batch/v1, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
Service: {apiVersion: v1, spec: {selector: {app: NAME}, ports: [{port: 80}]}}
RoleBinding: &binding
  apiVersion: rbac.authorization.k8s.io/v1
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
  subjects: [{kind: Group, name: readers}]
ClusterRoleBinding: *binding
ServiceAccount: {apiVersion: v1}
Namespace: {apiVersion: v1}
ConfigMap: {apiVersion: v1, data: {level: info}}
Secret: {apiVersion: v1, stringData: {password: some-password}}
PersistentVolume:
  apiVersion: v1
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
StorageClass: &class {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk}
FixedClass: *class
GrowingClass: {<<: *class, allowVolumeExpansion: true}
VolumeAttributesClass: {apiVersion: storage.k8s.io/v1, driverName: disk.example.com, parameters: {iops: "1"}}
CSIDriver: {apiVersion: storage.k8s.io/v1, spec: {}}
PriorityClass: {apiVersion: scheduling.k8s.io/v1, value: 1000}
RuntimeClass: {apiVersion: node.k8s.io/v1, handler: runc}
IngressClass: {apiVersion: networking.k8s.io/v1, spec: {controller: example.com/ingress}}
ResourceQuota: {apiVersion: v1, spec: {}}
EndpointSlice: {apiVersion: discovery.k8s.io/v1, addressType: IPv4}
PodDisruptionBudget: {apiVersion: policy/v1, spec: {minAvailable: 1, selector: {matchLabels: {app: NAME}}}}
ResourceClaimTemplate:
  apiVersion: resource.k8s.io/v1
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
CustomResourceDefinition: &definition
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.NAME.example.com}
  spec: &widgets
    group: NAME.example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
WidgetDefinition:
  <<: *definition
  spec:
    <<: *widgets
    versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                x-kubernetes-validations: [{rule: self.shape == oldSelf.shape}]
                properties:
                  size: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: size is fixed}]}
                  shape: {type: string, default: round}
                  colour: {type: string}
Widget: {apiVersion: NAME.example.com/v1, spec: {size: small, colour: red}}
