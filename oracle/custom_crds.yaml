# CRDs for test_custom.py. Between them they use every keyword and every CEL library that daytwo evaluates.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.rules.example.com}
spec:
  group: rules.example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations:
            - {rule: "self.metadata.name.startsWith(self.spec.engine)", message: the name starts with the engine}
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 30}}}
            status: {type: object, properties: {ready: {type: boolean}}}
            spec:
              type: object
              required: [engine, version]
              x-kubernetes-validations:
                - {rule: self.minReplicas <= self.replicas, fieldPath: .replicas, message: too few replicas}
                - {rule: "self.replicas % 2 == 1 || self.tier == 'test'", messageExpression: "'no quorum'"}
                - {rule: "has(self.storage) || !has(oldSelf.storage)", message: storage cannot be removed}
                - {rule: "self.?backup.enabled.orValue(false) || self.tier != 'gold'", message: gold needs backups}
                - rule: "!has(self.__namespace__) || !format.dns1123Label().validate(self.__namespace__).hasValue()"
                - {rule: "!has(self.max__dash__lag) || self.max__dash__lag < duration('1h')", fieldPath: "['max-lag']"}
              properties:
                engine:
                  type: string
                  enum: [postgres, mysql]
                  x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]
                version:
                  type: string
                  maxLength: 80
                  x-kubernetes-validations:
                    - rule: isSemver(self, true)
                    - rule: >-
                        !isSemver(self, true) || !isSemver(oldSelf, true)
                        || !semver(self, true).isLessThan(semver(oldSelf, true))
                      message: cannot go back
                tier: {type: string, default: test, maxLength: 80}
                namespace: {type: string, maxLength: 80}
                max-lag: {type: string, format: duration}
                replicas: {type: integer, format: int32, default: 1}
                minReplicas: {type: integer, default: 1, minimum: 0, exclusiveMinimum: true}
                load: {type: number, maximum: 1, x-kubernetes-validations: [{rule: self * 2.0 >= 0.5}]}
                owner:
                  type: string
                  nullable: true
                  maxLength: 80
                  x-kubernetes-validations:
                    - rule: "self == self.lowerAscii() || (oldSelf.hasValue() && oldSelf.value() == self)"
                      optionalOldSelf: true
                storage:
                  type: object
                  required: [size]
                  properties:
                    size:
                      type: string
                      maxLength: 80
                      x-kubernetes-validations:
                        - rule: isQuantity(self) && quantity(self).isGreaterThan(quantity('1Mi'))
                        - rule: "!isQuantity(self) || quantity(self).compareTo(quantity(oldSelf)) >= 0"
                          message: cannot shrink
                    block: {type: integer, multipleOf: 512}
                    zones:
                      type: array
                      maxItems: 4
                      x-kubernetes-list-type: set
                      items: {type: string, maxLength: 80}
                      x-kubernetes-validations:
                        - {rule: "sets.contains(self, oldSelf)", message: zones can only be added}
                backup:
                  type: object
                  default: {enabled: false}
                  not: {required: [bucket, claim]}
                  x-kubernetes-validations:
                    - rule: "!self.enabled || has(self.bucket) || has(self.claim)"
                    - rule: "!has(self.from) || !has(self.until) || self.until - self.from >= duration('24h')"
                  properties:
                    enabled: {type: boolean, default: false}
                    bucket:
                      type: string
                      maxLength: 80
                      x-kubernetes-validations:
                        - rule: isURL(self) && url(self).getScheme() in ['s3', 'gs'] && url(self).getHost() != ''
                    claim: {type: string, pattern: '^[a-z]+$'}
                    from: {type: string, format: date-time}
                    until: {type: string, format: date}
                    key: {type: string, format: byte, maxLength: 80, x-kubernetes-validations: [{rule: size(self) == 4}]}
                    hours:
                      type: array
                      maxItems: 8
                      items: {type: integer}
                      x-kubernetes-validations: [{rule: "self.isSorted() && (size(self) == 0 || self.max() < 24)"}]
                users:
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  x-kubernetes-validations: [{rule: "self.exists_one(user, user.role == 'admin')"}]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations: [{rule: self.role == oldSelf.role, fieldPath: .role}]
                    properties:
                      name: {type: string, maxLength: 12}
                      role: {type: string, default: reader, maxLength: 80}
                      id: {type: string, format: uuid}
                      mail: {type: string, format: email}
                      quota: {type: integer, maximum: 100, x-kubernetes-validations: [{rule: self >= oldSelf}]}
                settings:
                  type: object
                  maxProperties: 3
                  additionalProperties:
                    type: string
                    maxLength: 80
                    x-kubernetes-validations: [{rule: "self.trim() == self && !self.contains(' ')"}]
                  x-kubernetes-validations:
                    - rule: "!('mode' in oldSelf) || (has(self.mode) && self['mode'] == oldSelf['mode'])"
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: doors.rules.example.com}
spec:
  group: rules.example.com
  scope: Namespaced
  names: {kind: Door, plural: doors}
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
              x-kubernetes-validations:
                - rule: >-
                    !has(self.network) || !isCIDR(self.network) || !has(self.addresses) || self.addresses.all(a,
                    !isIP(a.value) || cidr(self.network).containsIP(a.value))
                  message: addresses lie in the network
              properties:
                network:
                  type: string
                  format: cidr
                  maxLength: 80
                  x-kubernetes-validations: [{rule: "isCIDR(self) && cidr(self) == cidr(self).masked()"}]
                addresses:
                  type: array
                  maxItems: 4
                  items:
                    type: object
                    required: [value]
                    oneOf:
                      - properties: {type: {enum: [IP]}, value: {anyOf: [{format: ipv4}, {format: ipv6}]}}
                      - properties: {type: {not: {enum: [IP]}}, value: {format: hostname}}
                    x-kubernetes-validations: [{rule: "!isIP(self.value) || !ip(self.value).isLoopback()"}]
                    properties:
                      type: {type: string, default: IP}
                      value: {type: string, maxLength: 80}
                listeners:
                  type: array
                  minItems: 1
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  x-kubernetes-validations:
                    - rule: "self.all(one, self.filter(other, other.name == one.name).size() == 1)"
                  items:
                    type: object
                    required: [name, port]
                    x-kubernetes-validations:
                      - {rule: "(self.protocol == 'HTTPS') == has(self.tls)", message: HTTPS and tls go together}
                      - {rule: self.name == oldSelf.name}
                    properties:
                      name:
                        type: string
                        maxLength: 80
                        x-kubernetes-validations: [{rule: 'self.matches(r"^[a-z]+(-\d+)?$")'}]
                      port: {type: integer, allOf: [{minimum: 1}, {maximum: 65535}]}
                      protocol: {type: string, default: HTTP, enum: [HTTP, HTTPS]}
                      tls:
                        type: object
                        oneOf: [{required: [secret]}, {required: [issuer]}]
                        properties: {secret: {type: string, minLength: 1}, issuer: {type: string, format: uri}}
                routes:
                  type: array
                  maxItems: 4
                  items:
                    type: object
                    anyOf: [{required: [path]}, {required: [headers]}]
                    properties:
                      path:
                        type: string
                        maxLength: 80
                        x-kubernetes-validations:
                          - rule: "self.startsWith('/') && self.split('/').size() <= 3"
                          - rule: "self.findAll('[0-9]+').size() <= 1"
                      headers:
                        type: object
                        minProperties: 1
                        maxProperties: 4
                        additionalProperties: {type: string, maxLength: 80}
                        x-kubernetes-validations: [{rule: "self.all(name, value, size(value) > 0 && size(name) < 12)"}]
                      weights:
                        type: array
                        maxItems: 4
                        items: {type: integer}
                        x-kubernetes-validations: [{rule: self.sum() == 100}]
                      target:
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                          - rule: "type(self) == int ? self > 1 : self.endsWith('%')"
                methods:
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: set
                  items: {type: string, maxLength: 80}
                  x-kubernetes-validations: [{rule: self == oldSelf}]
                device: {type: string, format: mac}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                page: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
