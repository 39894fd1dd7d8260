# Only as much schema as the tests need. The lab fills in the version that is served.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: kafkaconnectors.kafka.strimzi.io }
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names: { plural: kafkaconnectors, kind: KafkaConnector }
  versions:
    - name: VERSION
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
            spec:
              type: object
              properties:
                class: { type: string }
                tasksMax: { type: integer, minimum: 1 }
                version: { type: string }
                state: { type: string, enum: [running, paused, stopped] }
                pause: { type: boolean }
                config: { type: object, x-kubernetes-preserve-unknown-fields: true }
                autoRestart: { type: object, x-kubernetes-preserve-unknown-fields: true }
                listOffsets: { type: object, x-kubernetes-preserve-unknown-fields: true }
                alterOffsets: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: kafkaconnects.kafka.strimzi.io }
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names: { plural: kafkaconnects, kind: KafkaConnect }
  versions:
    - name: VERSION
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: kafkamirrormaker2s.kafka.strimzi.io }
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names: { plural: kafkamirrormaker2s, kind: KafkaMirrorMaker2 }
  versions:
    - name: VERSION
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: kafkas.kafka.strimzi.io }
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names: { plural: kafkas, kind: Kafka }
  versions:
    - name: VERSION
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
