# Objects that the server takes with warnings, for test_warnings.py. Each mistake stands beside what is none.
apiVersion: apps/v1
kind: Deployment
metadata: {name: mistaken}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: -1
      imagePullSecrets: [{name: a}, {name: b}, {name: a}, {name: ""}]
      hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}, {topologyKey: zone, labelSelector: {}}]
          preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone}}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
      containers:
        - name: web
          image: web
          ports:
            - {name: health, containerPort: 80}
            - {containerPort: 53, protocol: UDP, hostIP: 10.0.0.1}
            - {containerPort: 90, hostPort: 90, hostIP: 10.0.0.1}
            - {containerPort: 91, hostPort: 91}
          env:
            - {name: A, value: a}
            - {name: A, value: b}
            - {name: PATH, value: /a}
            - {name: PATH, value: "$(PATH):/b"}
            - {name: PATH, value: "$(PATH)"}
          resources: {limits: {memory: 512m, cpu: 500m}, requests: {memory: 100m, ephemeral-storage: 1.1Gi}}
        - name: side
          image: side
          ports:
            - {name: health, containerPort: 81}
            - {containerPort: 80}
            - {containerPort: 53}
            - {containerPort: 90, hostPort: 90}
            - {containerPort: 91, hostPort: 92}
          resources: {limits: {memory: 1.5Gi}}
      initContainers: [{name: first, image: first, ports: [{containerPort: 81}]}]
      volumes:
        - {name: twice, configMap: {name: a, items: [{key: a, path: a}, {key: b, path: a}]}}
        - {name: within, secret: {secretName: a, items: [{key: a, path: a/b}, {key: b, path: a.b}, {key: c, path: a}]}}
        - {name: apart, configMap: {name: a, items: [{key: a, path: a}, {key: b, path: ab}]}}
        - name: projected
          projected:
            sources: [{serviceAccountToken: {path: token}}, {secret: {name: a, items: [{key: a, path: token/a}]}}]
        - {name: sourceless, projected: {sources: [{}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: mistaken}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: a, image: a, env: [{name: A}, {name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: mistaken}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 500m}}}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, externalIPs: [192.0.2.1], loadBalancerIP: 192.0.2.2, sessionAffinity: ClientIP, externalName: a.example.com}
---
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: a.example.com, externalIPs: [192.0.2.1]}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: LoadBalancer, ports: [{port: 80}], loadBalancerSourceRanges: [10.0.0.0/8, 192.0.2.1/24]}
