apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations:
    revision: {{ .Release.Revision | quote }}
    {{- if .Values.older }}
    older: "true"
    {{- end }}
data:
  user: {{ b64enc "admin" }}
  {{- if .Values.older }}
  encoded: {{ b64enc "leaves with the manifest" }}
  {{- end }}
stringData:
  password: not-a-real-one
  {{- if .Values.older }}
  plain: stays behind
  {{- end }}
---
{{- range $name, $spec := dict "inner" dict "outer" (dict "type" "NodePort") "headless" (dict "clusterIP" "None") }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec: {{ merge (dict "selector" (dict "app" "web") "ports" (list (dict "port" 80))) $spec | toJson }}
---
{{- end }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 2048Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  {{- if .Values.older }}
  replicas: 3
  {{- end }}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web, chart: {{ .Chart.Version | quote }}}
      annotations: {}
    spec:
      serviceAccountName: web
      hostNetwork: false
      tolerations: []
      containers:
        - name: web
          image: example.com:5000/web
          ports: [{containerPort: 80}]
          env:
            - {name: EMPTY, value: ""}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          resources: {limits: {cpu: 0.5, memory: 1.5Gi}, requests: {cpu: 100m, memory: 1000000}}
          readinessProbe: {httpGet: {port: 80}, initialDelaySeconds: 0}
          volumeMounts: [{name: scratch, mountPath: /scratch, readOnly: false}]
      volumes:
        - {name: scratch}
        - {name: login, secret: {secretName: login}}
        - {name: host, hostPath: {path: /run}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  serviceName: headless
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "db:1"}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: view
roleRef: {kind: ClusterRole, name: view}
---
apiVersion: witness.example.com/v1
kind: Token
metadata:
  name: custom
spec:
  revision: {{ .Release.Revision }}
---
{{- range $name, $policy := dict "dropped" "" "kept" "keep" }}
{{- if $.Release.IsInstall }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  annotations: {helm.sh/resource-policy: {{ quote $policy }}}
{{- end }}
---
{{- end }}
