# What the API server fills in and leaves out when it stores an object. From the field comments and the
# defaulting functions of the Kubernetes API; oracle/test_steps.py compares the result with a real server's.
#
#   default   values for fields that are absent or empty
#   zero      fields where false or 0 is the same as absent
#   kept      fields where an empty value is not the same as absent; elsewhere "" and [] are
#   of        the type of a field, or of its items if it is a list
#
# A `map` holds texts and `quantities` holds amounts; an empty one is the same as none. Defaults that depend
# on other fields are in defaults.py.

kinds:
  /ConfigMap: {of: {data: map, binaryData: map}}
  /Secret: {default: {type: Opaque}, of: {data: map, stringData: map}}
  /Namespace: {default: {spec: {finalizers: [kubernetes]}}}
  /Pod: {of: {spec: PodSpec}}
  /Service: {of: {spec: ServiceSpec}}
  /PersistentVolume: {of: {spec: VolumeSpec}}
  /PersistentVolumeClaim: {of: {spec: ClaimSpec}}
  apps/Deployment: {of: {spec: DeploymentSpec}}
  apps/DaemonSet: {of: {spec: DaemonSetSpec}}
  apps/ReplicaSet: {of: {spec: ReplicaSetSpec}}
  apps/StatefulSet: {of: {spec: StatefulSetSpec}}
  batch/Job: {of: {spec: JobSpec}}
  rbac.authorization.k8s.io/RoleBinding: &binding {of: {roleRef: RoleRef}}
  rbac.authorization.k8s.io/ClusterRoleBinding: *binding
  scheduling.k8s.io/PriorityClass: {default: {value: 0, preemptionPolicy: PreemptLowerPriority}}
  storage.k8s.io/StorageClass: {default: {reclaimPolicy: Delete, volumeBindingMode: Immediate}, of: {parameters: map}}
  storage.k8s.io/CSIDriver: {default: {spec: {}}, of: {spec: DriverSpec}}

types:
  Metadata: {of: {labels: map, annotations: map}}
  Selector: {of: {matchLabels: map}}
  RoleRef: {default: {apiGroup: rbac.authorization.k8s.io}}
  DriverSpec:
    default:
      attachRequired: true
      podInfoOnMount: false
      fsGroupPolicy: ReadWriteOnceWithFSType
      volumeLifecycleModes: [Persistent]

  DeploymentSpec:
    default: {replicas: 1, revisionHistoryLimit: 10, progressDeadlineSeconds: 600, strategy: {}}
    zero: [minReadySeconds, paused]
    of: {selector: Selector, template: PodTemplate, strategy: DeploymentStrategy}
  DeploymentStrategy: {default: {type: RollingUpdate}}
  DaemonSetSpec: {default: {revisionHistoryLimit: 10}, of: {selector: Selector, template: PodTemplate}}
  ReplicaSetSpec: {default: {replicas: 1}, of: {selector: Selector, template: PodTemplate}}
  StatefulSetSpec:
    default:
      replicas: 1
      revisionHistoryLimit: 10
      podManagementPolicy: OrderedReady
      updateStrategy: {}
      persistentVolumeClaimRetentionPolicy: {}
    zero: [minReadySeconds]
    of:
      selector: Selector
      template: PodTemplate
      volumeClaimTemplates: ClaimTemplate
      updateStrategy: StatefulSetStrategy
      persistentVolumeClaimRetentionPolicy: Retention
  StatefulSetStrategy: {}
  Retention: {default: {whenDeleted: Retain, whenScaled: Retain}}
  JobSpec:
    default: {backoffLimit: 6, completionMode: NonIndexed, suspend: false}
    of: {selector: Selector, template: PodTemplate, podFailurePolicy: FailurePolicy}
  FailurePolicy: {of: {rules: FailureRule}}
  FailureRule: {of: {onPodConditions: PodCondition}}
  PodCondition: {default: {status: "True"}}

  ServiceSpec:
    default: {type: ClusterIP, sessionAffinity: None}
    zero: [publishNotReadyAddresses, healthCheckNodePort]
    of: {selector: map, ports: ServicePort}
  ServicePort: {default: {protocol: TCP}, zero: [nodePort, targetPort]}

  ClaimTemplate:
    default: {status: {}}
    of: {metadata: Metadata, spec: ClaimSpec, status: ClaimStatus}
  ClaimStatus: {default: {phase: Pending}}
  ClaimSpec:
    default: {volumeMode: Filesystem}
    kept: [storageClassName]
    of: {resources: Resources, selector: Selector}
  VolumeSpec:
    default: {volumeMode: Filesystem, persistentVolumeReclaimPolicy: Retain}
    of: {capacity: quantities, hostPath: HostPath, csi: Mountable, nfs: Mountable}

  PodTemplate: {default: {metadata: {}}, of: {metadata: Metadata, spec: PodSpec}}
  PodSpec:
    default:
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
    zero: [hostNetwork, hostPID, hostIPC]
    of: {containers: Container, initContainers: Container, volumes: Volume, nodeSelector: map, overhead: quantities}
  Container:
    default: {resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}
    zero: [stdin, stdinOnce, tty]
    of:
      env: Variable
      ports: ContainerPort
      resources: Resources
      volumeMounts: Mountable
      livenessProbe: Probe
      readinessProbe: Probe
      startupProbe: Probe
      lifecycle: Lifecycle
  Resources: {of: {limits: quantities, requests: quantities}}
  ContainerPort: {default: {protocol: TCP}, zero: [hostPort]}
  Variable: {of: {valueFrom: FieldSource}}
  FieldSource: {of: {fieldRef: FieldRef, resourceFieldRef: ResourceRef}}
  FieldRef: {default: {apiVersion: v1}}
  ResourceRef: {default: {divisor: "0"}, of: {divisor: quantity}}
  Probe:
    default: {timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3}
    zero: [initialDelaySeconds, timeoutSeconds, periodSeconds, successThreshold, failureThreshold]
    of: {httpGet: HttpGet}
  Lifecycle: {of: {postStart: Handler, preStop: Handler}}
  Handler: {of: {httpGet: HttpGet}}
  HttpGet: {default: {path: /, scheme: HTTP}}
  Volume:
    of:
      configMap: Files
      secret: Files
      downwardAPI: Files
      projected: Files
      emptyDir: EmptyDir
      hostPath: HostPath
      persistentVolumeClaim: Mountable
      nfs: Mountable
      ephemeral: Ephemeral
  Files: {default: {defaultMode: 420}, of: {items: FieldSource, sources: Projection}}
  Projection: {of: {serviceAccountToken: Token, downwardAPI: FieldItems}}
  FieldItems: {of: {items: FieldSource}}
  Token: {default: {expirationSeconds: 3600}}
  EmptyDir: {of: {sizeLimit: quantity}}
  HostPath: {default: {type: ""}}
  Mountable: {zero: [readOnly], of: {volumeAttributes: map}}
  Ephemeral: {of: {volumeClaimTemplate: EphemeralClaim}}
  EphemeralClaim: {default: {metadata: {}}, of: {metadata: Metadata, spec: ClaimSpec}}
