# Gives each production Namespace a quota, and keeps it as it is written here.
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata:
  name: default-quota
spec:
  evaluation:
    synchronize: {enabled: true}
    generateExisting: {enabled: true}
  matchConstraints:
    objectSelector:
      matchLabels: {tier: production}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [namespaces]
  generate:
    - template:
        interpolate: cel
        value: |
          apiVersion: v1
          kind: ResourceQuota
          metadata:
            name: default
            namespace: (( object.metadata.name ))
          spec:
            hard: {pods: "50"}
