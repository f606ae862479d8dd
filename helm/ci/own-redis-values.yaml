# A Redis of your own, and egress to nothing but it and GitLab.
gitlab:
  url: https://gitlab.example.com
existingSecret: daytwo-settings
privateCA:
  secret: company-ca
web:
  replicas: 1
redis:
  enabled: false
networkPolicy:
  workerEgress:
    - to: [{ipBlock: {cidr: 192.0.2.10/32}}]
      ports: [{port: 443}]
  redisEgress:
    - to: [{ipBlock: {cidr: 192.0.2.20/32}}]
      ports: [{port: 6380}]
