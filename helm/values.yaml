# docs/operating.md walks through a deployment.

image:
  # Build the repository's Dockerfile, and push it where the cluster can pull it.
  repository: daytwo
  # Default: the chart's appVersion. A digest may follow, as in 0.1.0@sha256:...
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

gitlab:
  # Required. With its sub-path, if it has one.
  url: ""

# A Secret of yours in the release's namespace; the chart creates none. Its keys:
#   DAYTWO_GITLAB_TOKEN                           only workers get it
#   DAYTWO_WEBHOOK_SECRET, DAYTWO_SIGNING_TOKEN   one or both
#   REDIS_PASSWORD                                with redis.enabled; letters and digits, as it goes into a URL
#   DAYTWO_REDIS_URL                              without redis.enabled
existingSecret: daytwo

# The certificates that GitLab's is checked against, as PEM in a ConfigMap or a Secret of yours.
# For a Redis of your own under that CA, end its URL in ?ssl_ca_certs=/etc/daytwo/ca.crt.
privateCA:
  configMap: ""
  secret: ""
  key: ca.crt

# The sweep makes up for lost events. One of the workers runs it this often; 0 is never.
sweepSeconds: 300
# The render cache, which lives in Redis. Keep redis.resources.limits.memory at four times this.
cacheMB: 256
# Hosts from which charts, their dependencies and other git repositories may be fetched.
dependencyHosts: []
# Projects of your GitLab, as globs such as platform/*, that the bot may fetch with its token as sources and
# remote bases. Whoever can open a merge request can have their manifests rendered into a comment.
sourceProjects: []
# FROM=TO pairs of URL prefixes, as in oci://ghcr.io=oci://registry.example.com/ghcr.
# List the host of each TO above.
mirrors: []

web:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  podAnnotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "8080"
    prometheus.io/path: /metrics
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  # Default: replicas prefer different nodes.
  affinity: {}
  extraEnv: []

worker:
  # Without autoscaling.
  replicas: 1
  # A worker renders one scenario for each core of its CPU limit, and a render may take 2 GB.
  resources:
    requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 2Gi}
    limits: {cpu: "2", memory: 5Gi}
  # Room for git mirrors, which daytwo trims to 8 GB, and for renders in progress.
  diskLimit: 16Gi
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 8
    # As in a HorizontalPodAutoscaler. With a metrics adapter, prefer daytwo_scenarios_waiting.
    metrics:
      - type: Resource
        resource:
          name: cpu
          target: {type: Utilization, averageUtilization: 80}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # For a proxy, DAYTWO_RENDER_SECONDS, or logins to chart repositories.
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

redis:
  enabled: true
  # Default: daytwo's own image, so Redis restarts when daytwo is upgraded. Name an image to spare it that.
  image: ""
  persistence:
    enabled: true
    size: 4Gi
    # Default: the cluster's default class.
    storageClass: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

service:
  type: ClusterIP
  port: 80
  annotations: {}

# Exposes /webhook alone; probes and metrics stay inside the cluster.
ingress:
  enabled: false
  host: ""
  className: ""
  # The Secret with the host's certificate, unless the ingress controller has one for it.
  tlsSecret: ""
  annotations: {}

# Web may reach Redis. Workers may reach Redis and GitLab, and nothing may reach them. Both may use DNS.
networkPolicy:
  enabled: true
  # Peers that may reach web: your ingress controller and Prometheus. Default: any.
  webFrom: []
  # Egress rules to GitLab, dependency hosts and a proxy. Default: any address, on 443 and gitlab.url's port.
  workerEgress: []
  # Egress rules to a Redis of your own.
  redisEgress:
    - ports: [{port: 6379}]

# For every pod. Where the platform assigns the ids, as OpenShift does, set the three to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
