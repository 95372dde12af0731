# Copies the ConfigMap platform/proxy into each Namespace that asks for it.
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata:
  name: copy-proxy-settings
spec:
  evaluation:
    synchronize: {enabled: true}
  matchConstraints:
    objectSelector:
      matchLabels: {egress: proxy}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [namespaces]
  generate:
    - expression: generator.Apply(object.metadata.name, [resource.Get('v1', 'configmaps', 'platform', 'proxy')])
