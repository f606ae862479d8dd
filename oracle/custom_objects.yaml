# Objects of the kinds in custom_crds.yaml. Those named `-legacy` break their CRD: they are stored before it
# gets its constraints, and ratcheting then lets an update keep what it does not touch.
apiVersion: rules.example.com/v1
kind: Database
metadata: {name: postgres-large}
spec:
  engine: postgres
  version: 16.2.1
  tier: gold
  namespace: data
  max-lag: 5m
  replicas: 3
  minReplicas: 3
  load: 0.75
  owner: sales
  storage: {size: 20Gi, block: 4096, zones: [a, b]}
  backup:
    {enabled: true, bucket: "s3://backups/db", from: "2026-01-01T10:00:00Z", until: "2026-02-01", key: AAECAw==, hours: [2, 14]}
  users:
    - {name: root, role: admin, id: 0b5e3a52-6c1d-4f7a-9b1e-2d3c4e5f6a7b, quota: 50}
    - {name: app, mail: app@example.com, quota: 5}
  settings: {mode: strict, locale: en}
---
apiVersion: rules.example.com/v1
kind: Database
metadata: {name: mysql-small}
spec:
  engine: mysql
  version: v8.4
  replicas: 2
  owner: null
  max-lag: 30 minutes
  storage: {size: 500M, zones: [b]}
  backup: {claim: backups, from: "2026-01-31T20:00:00.5+02:00"}
  users: [{name: app, role: admin, quota: 1}]
  settings: {mode: loose}
---
apiVersion: rules.example.com/v1
kind: Database
metadata: {name: postgres-legacy}
spec:
  engine: postgres
  version: latest
  replicas: 1
  owner: Sales
  load: 2.5
  storage: {size: 1Ki, block: 100, zones: [c, a]}
  backup: {enabled: true, claim: Old_Claim, bucket: "ftp://old", hours: [30, 2]}
  users:
    - {name: a-name-that-is-too-long, role: admin, quota: 500}
    - {name: app, id: "7", quota: 5}
  settings: {mode: strict, motto: " two words"}
---
apiVersion: rules.example.com/v1
kind: Door
metadata: {name: front}
spec:
  network: 10.1.0.0/16
  addresses: [{value: 10.1.2.3}, {type: Name, value: door.example.com}]
  listeners:
    - {name: web, port: 80}
    - {name: web-443, port: 443, protocol: HTTPS, tls: {secret: front}}
  routes:
    - {path: /api/v1, weights: [60, 40], target: 8080}
    - {headers: {x-canary: "yes"}, target: 50%}
  methods: [GET, POST]
  device: "00:1a:2b:3c:4d:5e"
  extra: {anything: [1, {goes: true}]}
---
apiVersion: rules.example.com/v1
kind: Door
metadata: {name: back}
spec:
  network: "fd00::/64"
  addresses: [{type: IP, value: "fd00::1"}]
  listeners:
    - {name: admin, port: 443, protocol: HTTPS, tls: {issuer: "https://ca.example.com/acme"}}
    - {name: plain, port: 443, protocol: HTTP}
  routes: [{path: /, headers: {host: back}}]
  methods: [POST, GET]
  page: {apiVersion: v1, kind: ConfigMap, data: {title: Back}}
---
apiVersion: rules.example.com/v1
kind: Door
metadata: {name: side-legacy}
spec:
  network: 127.0.0.1/8
  addresses: [{value: 127.0.0.1}, {value: nowhere}]
  listeners:
    - {name: Old, port: 70000}
    - {name: web, port: 443, protocol: HTTPS, tls: {secret: side, issuer: side}}
  routes: [{path: /1/2/3, weights: [1]}, {path: /, target: 2}]
  methods: [GET]
  device: unknown
