# A self-managed GitLab under a sub-path and a private CA, with every option on.
image:
  repository: registry.example.com/platform/daytwo
imagePullSecrets: [{name: registry}]
gitlab:
  url: https://example.com:8443/gitlab
privateCA:
  configMap: company-ca
  key: bundle.pem
sweepSeconds: 120
cacheMB: 512
dependencyHosts: [charts.example.com, registry.example.com]
sourceProjects: [platform/*, shared/bases]
mirrors:
  - oci://ghcr.io=oci://registry.example.com/ghcr
  - https://charts.example.org=https://charts.example.com/org
web:
  podLabels: {team: platform}
worker:
  autoscaling:
    enabled: true
    maxReplicas: 20
  nodeSelector: {pool: builds}
  tolerations: [{key: builds, operator: Exists}]
  extraEnv:
    - {name: DAYTWO_RENDER_SECONDS, value: "300"}
    - {name: HELM_CONFIG_HOME, value: /etc/helm}
  extraVolumes:
    - name: logins
      secret: {secretName: helm-logins}
  extraVolumeMounts:
    - {name: logins, mountPath: /etc/helm, readOnly: true}
redis:
  persistence:
    size: 8Gi
  resources:
    limits: {memory: 2Gi}
ingress:
  enabled: true
  host: daytwo.example.com
  className: public
  tlsSecret: daytwo-tls
networkPolicy:
  webFrom:
    - namespaceSelector:
        matchExpressions:
          - {key: kubernetes.io/metadata.name, operator: In, values: [ingress, monitoring]}
