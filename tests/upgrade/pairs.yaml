# Changes to a chart, by what a real upgrade makes of them. The oracle confirms each on a real API server.
#
# A pair names the object that it starts from (`of`, from starts.yaml), and edits it for the base, the
# head or both: each edit is a field and its value, and null takes the field away. A side that is text is
# the whole template instead. NAME stands for the pair's name.

# The upgrade fails. `at` is the field that daytwo names; `helm` is the only Helm that it fails with;
# with `deletes`, it was about to delete an object too.
refused:
  selector-gains-label:
    {of: Deployment, at: spec.selector, both: {spec.template.metadata.labels.tier: web}, head: {spec.selector.matchLabels.tier: web}}
  selector-loses-label:
    {of: DaemonSet, at: spec.selector, both: {spec.template.metadata.labels.tier: web}, base: {spec.selector.matchLabels.tier: web}}
  selector-as-expression:
    {of: ReplicaSet, at: spec.selector, head: {spec.selector: {matchExpressions: [{key: app, operator: In, values: [NAME]}]}}}
  selector-holds-chart-version:
    of: StatefulSet
    at: spec.selector
    both: {spec.selector.matchLabels.chart: "{{ .Chart.Version }}", spec.template.metadata.labels.chart: "{{ .Chart.Version }}"}
  pods-leave-selector: {of: Deployment, at: spec.template.metadata.labels, head: {spec.template.metadata.labels.app: web}}
  recreate-after-default-strategy: {of: Deployment, at: spec.strategy, helm: "4", head: {spec.strategy.type: Recreate}}
  recreate-after-named-strategy:
    {of: Deployment, at: spec.strategy, helm: "4", base: {spec.strategy.type: RollingUpdate}, head: {spec.strategy.type: Recreate}}
  recreate-with-null:
    {of: Deployment, at: spec.strategy, helm: "4", head: {spec.strategy: {type: Recreate, rollingUpdate: null}}}
  on-delete-with-null:
    {of: StatefulSet, at: spec.updateStrategy, helm: "4", head: {spec.updateStrategy: {type: OnDelete, rollingUpdate: null}}}
  on-delete-after-default-strategy: {of: StatefulSet, at: spec.updateStrategy, head: {spec.updateStrategy.type: OnDelete}}
  service-name: {of: StatefulSet, at: spec.serviceName, head: {spec.serviceName: other}}
  pod-management: {of: StatefulSet, at: spec.podManagementPolicy, head: {spec.podManagementPolicy: Parallel}}
  pod-management-removed: {of: StatefulSet, at: spec.podManagementPolicy, base: {spec.podManagementPolicy: Parallel}}
  claim-template-grows:
    {of: StatefulSet, at: spec.volumeClaimTemplates, head: {"spec.volumeClaimTemplates[0].spec.resources.requests.storage": 2Gi}}
  claim-template-label:
    {of: StatefulSet, at: spec.volumeClaimTemplates, head: {"spec.volumeClaimTemplates[0].metadata.labels.app": db}}
  claim-template-empty-class:
    {of: StatefulSet, at: spec.volumeClaimTemplates, head: {"spec.volumeClaimTemplates[0].spec.storageClassName": ""}}
  claim-template-added: {of: StatefulSet, at: spec.volumeClaimTemplates, base: {spec.volumeClaimTemplates: null}}
  job-image: {of: Job, at: spec.template, head: {"spec.template.spec.containers[0].image": "app:2"}}
  job-pod-label: {of: Job, at: spec.template, both: {spec.template.metadata.labels.chart: "{{ .Chart.Version }}"}}
  job-pod-annotation-removed: {of: Job, at: spec.template, base: {spec.template.metadata.annotations.a: b}}
  job-root-user: {of: Job, at: spec.template, head: {spec.template.spec.securityContext.runAsUser: 0}}
  job-empty-affinity: {of: Job, at: spec.template, head: {spec.template.spec.affinity: {}}}
  job-pull-policy: {of: Job, at: spec.template, head: {"spec.template.spec.containers[0].imagePullPolicy": Always}}
  job-node-selector: {of: Job, at: spec.template, head: {spec.template.spec.nodeSelector.disk: ssd}}
  job-completions: {of: Job, at: spec.completions, head: {spec.completions: 2}}
  job-completion-mode: {of: Job, at: spec.completionMode, both: {spec.completions: 1}, head: {spec.completionMode: Indexed}}
  job-failure-policy:
    {of: Job, at: spec.podFailurePolicy, head: {spec.podFailurePolicy.rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}}
  pod-command: {of: Pod, at: spec, head: {"spec.containers[0].command": [run]}}
  pod-resources: {of: Pod, at: spec, head: {"spec.containers[0].resources.limits.cpu": 1}}
  service-turns-headless: {of: Service, at: spec.clusterIP, head: {spec.clusterIP: None}}
  service-address: {of: Service, at: spec.clusterIP, base: {spec.clusterIP: ADDRESS1}, head: {spec.clusterIP: ADDRESS2}}
  service-gets-address: {of: Service, at: spec.clusterIP, base: {spec.clusterIP: None}, head: {spec.clusterIP: ADDRESS3}}
  headless-turns-load-balancer: {of: Service, at: spec.clusterIP, base: {spec.clusterIP: None}, head: {spec.type: LoadBalancer}}
  headless-turns-node-port: {of: Service, at: spec.clusterIP, base: {spec.clusterIP: None}, head: {spec.type: NodePort}}
  load-balancer-class:
    {of: Service, at: spec.loadBalancerClass, both: {spec.type: LoadBalancer}, head: {spec.loadBalancerClass: example.com/lb}}
  health-check-port:
    of: Service
    at: spec.healthCheckNodePort
    both: {spec.type: LoadBalancer, spec.externalTrafficPolicy: Local}
    base: {spec.healthCheckNodePort: PORT1}
    head: {spec.healthCheckNodePort: PORT2}
  address-family: {of: Service, at: "spec.ipFamilies[0]", base: {spec.ipFamilies: [IPv4]}, head: {spec.ipFamilies: [IPv6]}}
  renamed-with-node-port:
    of: Service
    at: spec.ports[0].nodePort
    deletes: true
    both: {spec.type: NodePort, "spec.ports[0].nodePort": PORT3}
    head: {metadata.name: NAME-web}
  renamed-with-address:
    {of: Service, at: spec.clusterIP, deletes: true, both: {spec.clusterIP: ADDRESS5}, head: {metadata.name: NAME-web}}
  role-name: {of: RoleBinding, at: roleRef, head: {roleRef.name: edit}}
  role-kind: {of: RoleBinding, at: roleRef, head: {roleRef.kind: Role}}
  cluster-role-name: {of: ClusterRoleBinding, at: roleRef, head: {roleRef.name: edit}}
  claim-shrinks: {of: PersistentVolumeClaim, at: spec.resources.requests.storage, head: {spec.resources.requests.storage: 1G}}
  claim-grows-in-fixed-class:
    {of: [PersistentVolumeClaim, FixedClass], at: spec.resources.requests.storage, both: {spec.storageClassName: NAME}, head: {spec.resources.requests.storage: 2Gi}}
  claim-access-mode: {of: PersistentVolumeClaim, at: spec.accessModes, head: {spec.accessModes: [ReadWriteMany]}}
  claim-class: {of: PersistentVolumeClaim, at: spec.storageClassName, base: {spec.storageClassName: slow}, head: {spec.storageClassName: fast}}
  claim-class-removed: {of: PersistentVolumeClaim, at: spec.storageClassName, base: {spec.storageClassName: slow}}
  claim-class-annotation:
    {of: PersistentVolumeClaim, at: 'metadata.annotations["volume.beta.kubernetes.io/storage-class"]', base: {metadata.annotations: {volume.beta.kubernetes.io/storage-class: slow}}, head: {metadata.annotations: {volume.beta.kubernetes.io/storage-class: fast}}}
  claim-volume-mode: {of: PersistentVolumeClaim, at: spec.volumeMode, head: {spec.volumeMode: Block}}
  claim-selector: {of: PersistentVolumeClaim, at: spec.selector, head: {spec.selector.matchLabels.disk: ssd}}
  claim-volume: {of: PersistentVolumeClaim, at: spec.volumeName, base: {spec.volumeName: one}, head: {spec.volumeName: two}}
  claim-empty-volume-name: {of: PersistentVolumeClaim, at: spec.volumeName, both: {spec.volumeName: ""}}
  volume-source: {of: PersistentVolume, at: spec, head: {spec.hostPath.path: /other}}
  volume-affinity:
    of: PersistentVolume
    at: spec.nodeAffinity
    base: {spec.nodeAffinity.required.nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}
  class-provisioner: {of: StorageClass, at: provisioner, head: {provisioner: example.com/other}}
  class-parameters: {of: StorageClass, at: parameters, head: {parameters.replicas: "2"}}
  class-reclaim-policy: {of: StorageClass, at: reclaimPolicy, head: {reclaimPolicy: Retain}}
  class-binding-mode: {of: StorageClass, at: volumeBindingMode, base: {volumeBindingMode: WaitForFirstConsumer}}
  class-empty-parameters: {of: StorageClass, at: parameters, both: {parameters: {}}}
  attributes-class: {of: VolumeAttributesClass, at: parameters, head: {parameters.iops: "2"}}
  driver-attach: {of: CSIDriver, at: spec.attachRequired, head: {spec.attachRequired: false}}
  driver-lifecycle: {of: CSIDriver, at: spec.volumeLifecycleModes, head: {spec.volumeLifecycleModes: [Ephemeral]}}
  secret-type: {of: Secret, at: type, head: {type: kubernetes.io/basic-auth}}
  secret-type-removed: {of: Secret, at: type, base: {type: kubernetes.io/basic-auth}}
  frozen-secret: {of: Secret, at: data, both: {immutable: true}, head: {stringData.password: other-password}}
  frozen-config: {of: ConfigMap, at: data, both: {immutable: true}, head: {data.more: "1"}}
  frozen-config-thawed: {of: ConfigMap, at: immutable, base: {immutable: true}}
  priority-value: {of: PriorityClass, at: value, head: {value: 2000}}
  priority-preemption: {of: PriorityClass, at: preemptionPolicy, head: {preemptionPolicy: Never}}
  runtime-handler: {of: RuntimeClass, at: handler, head: {handler: kata}}
  ingress-controller: {of: IngressClass, at: spec.controller, head: {spec.controller: example.com/other}}
  quota-scopes: {of: ResourceQuota, at: spec.scopes, head: {spec.scopes: [BestEffort]}}
  slice-address-type: {of: EndpointSlice, at: addressType, head: {addressType: IPv6}}
  device-claim-template:
    {of: ResourceClaimTemplate, at: spec, head: {"spec.spec.devices.requests[0].exactly.deviceClassName": other}}
  crd-scope: {of: CustomResourceDefinition, at: spec.scope, head: {spec.scope: Cluster}}
  crd-kind: {of: CustomResourceDefinition, at: spec.names.kind, head: {spec.names.kind: Gadget}}
  crd-drops-stored-version: {of: CustomResourceDefinition, at: spec.versions, head: {"spec.versions[0].name": v2}}
  custom-field: {of: [Widget, WidgetDefinition], at: spec.size, head: {spec.size: large}}
  custom-field-leaves-default: {of: [Widget, WidgetDefinition], at: spec.shape, head: {spec.shape: square}}
  hook-turns-regular: {of: ConfigMap, base: {metadata.annotations: {helm.sh/hook: pre-install}}}
  crd-is-upgrade-hook:
    {of: CustomResourceDefinition, helm: "3", both: {metadata.annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}}
  crd-moves-to-templates: {of: CustomResourceDefinition, crds: [base]}
  hook-stays-behind:
    of: ConfigMap
    helm: "3"
    both: {metadata.annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-failed}}
  hook-stays-behind-and-changes:
    of: RoleBinding
    at: {"4": roleRef}
    both: {metadata.annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-failed}}
    head: {roleRef.name: edit}

# The upgrade succeeds, and deletes the object or its data with it.
loses:
  claim-removed: {of: PersistentVolumeClaim, head: ""}
  claim-renamed: {of: PersistentVolumeClaim, head: {metadata.name: NAME-data}}
  claim-moves-namespace: {of: PersistentVolumeClaim, head: {metadata.namespace: kube-public}}
  claim-kept-too-late: {of: PersistentVolumeClaim, head: {metadata.name: NAME-data, metadata.annotations: {helm.sh/resource-policy: keep}}}
  claim-turns-hook: {of: PersistentVolumeClaim, head: {metadata.annotations: {helm.sh/hook: pre-install}}}
  claim-is-upgrade-hook:
    {of: PersistentVolumeClaim, both: {metadata.annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/resource-policy: keep}}}
  generated-secret-turns-hook:
    of: Secret
    base: {stringData.password: "{{ randAlphaNum 20 }}"}
    head:
      metadata.annotations: {helm.sh/hook: pre-upgrade}
      stringData.password: '{{ dig `data` `password` `` (lookup `v1` `Secret` .Release.Namespace `NAME`) | b64dec }}'
  stateful-set-renamed: {of: StatefulSet, head: {metadata.name: NAME-db}}
  namespace-removed: {of: Namespace, head: ""}
  namespace-only-while-absent:
    of: Namespace
    head: |
      {{- if not (lookup "v1" "Namespace" "" "NAME") }}
      {apiVersion: v1, kind: Namespace, metadata: {name: NAME}}
      {{- end }}
  crd-removed: {of: CustomResourceDefinition, head: ""}
  crd-moves-to-crds: {of: CustomResourceDefinition, crds: [head]}
  generated-secret-renamed: {of: Secret, both: {stringData.password: "{{ randAlphaNum 20 }}"}, head: {metadata.name: NAME-auth}}
  generated-secret-only-while-absent:
    both: |
      {{- if not (lookup "v1" "Secret" .Release.Namespace "NAME") }}
      {apiVersion: v1, kind: Secret, metadata: {name: NAME}, stringData: {password: "{{ randAlphaNum 20 }}"}}
      {{- end }}

# The upgrade succeeds, and deletes an object that held nothing.
deletes:
  config-removed: {of: ConfigMap, head: ""}
  deployment-renamed-with-selector:
    {of: Deployment, head: {metadata.name: NAME-web, spec.selector.matchLabels.app: web, spec.template.metadata.labels.app: web}}
  generated-secret-carried-over:
    of: Secret
    base: {stringData.password: "{{ randAlphaNum 20 }}"}
    head:
      metadata.name: NAME-auth
      stringData.password: '{{ dig `data` `password` `` (lookup `v1` `Secret` .Release.Namespace `NAME`) | b64dec }}'
  service-renamed: {of: Service, both: {spec.type: NodePort}, head: {metadata.name: NAME-web}}
  given-secret-renamed: {of: Secret, head: {metadata.name: NAME-auth}}
  account-turns-hook: {of: ServiceAccount, head: {metadata.annotations: {helm.sh/hook: pre-upgrade}}}

# The upgrade succeeds here, but does not do what it says, or fails in a cluster with a default class.
doubtful:
  headless-stays: {of: Service, at: spec.clusterIP, base: {spec.clusterIP: None}}
  claim-names-class: {of: PersistentVolumeClaim, at: spec.storageClassName, head: {spec.storageClassName: fast}}

# The upgrade succeeds, and deletes nothing.
harmless:
  deployment-rolls: {of: Deployment, head: {spec.replicas: 3, spec.template.metadata.labels.tier: web, "spec.template.spec.containers[0].image": "app:2"}}
  selector-empty-expressions: {of: Deployment, head: {spec.selector.matchExpressions: []}}
  recreate-after-spelled-strategy:
    {of: Deployment, base: {spec.strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}, head: {spec.strategy.type: Recreate}}
  recreate-after-half-spelled-strategy:
    {of: Deployment, base: {spec.strategy: {rollingUpdate: {maxSurge: 1}}}, head: {spec.strategy.type: Recreate}}
  rolling-after-recreate: {of: Deployment, base: {spec.strategy.type: Recreate}}
  on-delete-after-named-strategy:
    {of: StatefulSet, base: {spec.updateStrategy.type: RollingUpdate}, head: {spec.updateStrategy.type: OnDelete}}
  daemon-set-on-delete: {of: DaemonSet, head: {spec.updateStrategy.type: OnDelete}}
  stateful-set-rolls:
    of: StatefulSet
    head: {spec.replicas: 3, spec.minReadySeconds: 5, spec.ordinals.start: 1, spec.persistentVolumeClaimRetentionPolicy.whenScaled: Retain, "spec.template.spec.containers[0].image": "app:2"}
  history-limit: {of: StatefulSet, head: {spec.revisionHistoryLimit: 3}}
  stateful-set-defaults:
    of: StatefulSet
    head:
      spec.podManagementPolicy: OrderedReady
      spec.revisionHistoryLimit: 10
      "spec.volumeClaimTemplates[0].spec.volumeMode": Filesystem
  claim-template-type:
    {of: StatefulSet, head: {"spec.volumeClaimTemplates[0].apiVersion": v1, "spec.volumeClaimTemplates[0].kind": PersistentVolumeClaim}}
  claim-template-respelled: {of: StatefulSet, head: {"spec.volumeClaimTemplates[0].spec.resources.requests.storage": 1024Mi}}
  claim-template-empties:
    {of: StatefulSet, head: {"spec.volumeClaimTemplates[0].metadata": {name: data, annotations: {}, labels: null, creationTimestamp: null}}}
  job-limits: {of: Job, head: {spec.backoffLimit: 1, spec.activeDeadlineSeconds: 60, spec.parallelism: 1, metadata.labels.tier: batch}}
  job-defaults:
    of: Job
    head:
      spec.completions: 1
      spec.completionMode: NonIndexed
      spec.template.spec.dnsPolicy: ClusterFirst
      spec.template.spec.hostNetwork: false
      spec.template.spec.securityContext: {}
      spec.template.spec.tolerations: []
      spec.template.spec.nodeSelector: {}
      spec.template.spec.terminationGracePeriodSeconds: 30
      "spec.template.spec.containers[0].imagePullPolicy": IfNotPresent
      "spec.template.spec.containers[0].resources": {}
  job-respelled:
    of: Job
    base: {"spec.template.spec.containers[0].resources.limits": {cpu: 0.5, memory: 1Gi}, "spec.template.spec.containers[0].env": [{name: A}]}
    head: {"spec.template.spec.containers[0].resources.limits": {cpu: 500m, memory: "1073741824"}, "spec.template.spec.containers[0].env": [{name: A, value: ""}]}
  job-account-alias: {of: Job, base: {spec.template.spec.serviceAccount: app}, head: {spec.template.spec.serviceAccountName: app}}
  job-pull-policy-removed: {of: Job, base: {"spec.template.spec.containers[0].imagePullPolicy": IfNotPresent}}
  suspended-job-node-selector: {of: Job, both: {spec.suspend: true}, head: {spec.template.spec.nodeSelector.disk: ssd}}
  indexed-job-scales:
    {of: Job, both: {spec.completionMode: Indexed}, base: {spec.completions: 2, spec.parallelism: 2}, head: {spec.completions: 3, spec.parallelism: 3}}
  cron-job-image: {of: CronJob, head: {"spec.jobTemplate.spec.template.spec.containers[0].image": "app:2"}}
  pod-image: {of: Pod, head: {"spec.containers[0].image": "app:2", spec.activeDeadlineSeconds: 60}}
  pod-image-pinned: {of: Pod, base: {"spec.containers[0].image": "app:latest"}}
  service-type: {of: Service, base: {spec.type: NodePort}, head: {spec.selector.tier: web}}
  service-turns-load-balancer: {of: Service, head: {spec.type: LoadBalancer, spec.loadBalancerClass: example.com/lb}}
  service-empty-address: {of: Service, both: {spec.clusterIP: ""}}
  service-address-removed: {of: Service, base: {spec.clusterIP: ADDRESS4}}
  service-turns-external-name: {of: Service, head: {spec.type: ExternalName, spec.externalName: db.example.com}}
  external-name-turns-headless:
    {of: Service, base: {spec.type: ExternalName, spec.externalName: db.example.com}, head: {spec.clusterIP: None}}
  service-looks-up-address:
    {of: Service, head: {spec.clusterIP: '{{ dig `spec` `clusterIP` `` (lookup `v1` `Service` .Release.Namespace `NAME`) }}'}}
  binding-subjects: {of: RoleBinding, head: {subjects: [{kind: ServiceAccount, name: other}]}}
  binding-default-group: {of: ClusterRoleBinding, base: {roleRef.apiGroup: null}}
  claim-grows:
    {of: [PersistentVolumeClaim, GrowingClass], both: {spec.storageClassName: NAME}, head: {spec.resources.requests.storage: 2Gi}}
  claim-respelled: {of: PersistentVolumeClaim, head: {spec.resources.requests.storage: 1024Mi, spec.volumeMode: Filesystem}}
  claim-kept: {of: PersistentVolumeClaim, base: {metadata.annotations: {helm.sh/resource-policy: keep}}, head: ""}
  crd-kept-and-moved: {of: CustomResourceDefinition, base: {metadata.annotations: {helm.sh/resource-policy: keep}}, crds: [head]}
  crd-leaves-crds: {of: CustomResourceDefinition, crds: [base], head: ""}
  crd-changes-in-crds: {of: CustomResourceDefinition, crds: [base, head], head: {spec.scope: Cluster}}
  crd-gains-version:
    of: CustomResourceDefinition
    head:
      spec.versions:
        - {name: v1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
        - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  crd-drops-unstored-version:
    of: CustomResourceDefinition
    base:
      spec.versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
        - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  custom-mutable-field: {of: [Widget, WidgetDefinition], head: {spec.colour: blue, spec.shape: round}}
  custom-field-first-set: {of: [Widget, WidgetDefinition], base: {spec.size: null}}
  volume-capacity: {of: PersistentVolume, head: {spec.capacity.storage: 2Gi, spec.persistentVolumeReclaimPolicy: Delete}}
  class-defaults: {of: StorageClass, head: {reclaimPolicy: Delete, volumeBindingMode: Immediate, allowVolumeExpansion: true}}
  driver-options: {of: CSIDriver, head: {spec.attachRequired: true, spec.podInfoOnMount: true, spec.fsGroupPolicy: File}}
  secret-default-type: {of: Secret, head: {type: Opaque, stringData.password: other-password}}
  frozen-secret-respelled: {of: Secret, both: {immutable: true}, head: {stringData: null, data.password: c29tZS1wYXNzd29yZA==}}
  config-freezes: {of: ConfigMap, head: {immutable: true, data.more: "1"}}
  frozen-config-label: {of: ConfigMap, both: {immutable: true}, head: {metadata.labels.tier: web}}
  budget-selector: {of: PodDisruptionBudget, head: {spec.selector.matchLabels.tier: web}}
  priority-default: {of: PriorityClass, head: {preemptionPolicy: PreemptLowerPriority, description: more}}
  recreated-hook:
    {of: RoleBinding, both: {metadata.annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}, head: {roleRef.name: edit}}
  install-hook-changes:
    {of: RoleBinding, both: {metadata.annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed}}, head: {roleRef.name: edit}}
  deleted-hook-turns-regular:
    {of: ConfigMap, base: {metadata.annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}}}
  hook-removed: {of: Secret, base: {stringData.password: "{{ randAlphaNum 20 }}", metadata.annotations: {helm.sh/hook: pre-install}}, head: ""}
