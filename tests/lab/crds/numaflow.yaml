# Only as much schema as the tests need. The rule stands in for the webhook.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: pipelines.numaflow.numaproj.io }
spec:
  group: numaflow.numaproj.io
  scope: Namespaced
  names: { plural: pipelines, kind: Pipeline }
  versions:
    - name: v1alpha1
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
                interStepBufferServiceName:
                  type: string
                  default: default
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot update pipeline with different ISB service name
                vertices:
                  type: array
                  items: { type: object, x-kubernetes-preserve-unknown-fields: true }
                edges:
                  type: array
                  items: { type: object, x-kubernetes-preserve-unknown-fields: true }
                lifecycle:
                  type: object
                  default: {}
                  properties:
                    desiredPhase: { type: string, default: Running }
                    pauseGracePeriodSeconds: { type: integer, default: 30 }
                    deletionGracePeriodSeconds: { type: integer, default: 30 }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: monovertices.numaflow.numaproj.io }
spec:
  group: numaflow.numaproj.io
  scope: Namespaced
  names: { plural: monovertices, kind: MonoVertex }
  versions:
    - name: v1alpha1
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
metadata: { name: vertices.numaflow.numaproj.io }
spec:
  group: numaflow.numaproj.io
  scope: Namespaced
  names: { plural: vertices, kind: Vertex }
  versions:
    - name: v1alpha1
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
metadata: { name: interstepbufferservices.numaflow.numaproj.io }
spec:
  group: numaflow.numaproj.io
  scope: Namespaced
  names: { plural: interstepbufferservices, kind: InterStepBufferService }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
