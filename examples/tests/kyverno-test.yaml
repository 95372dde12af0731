# Run with: sluice test examples/
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: examples
policies:
  - ../deny-latest-tag.yaml
  - ../isolate-namespace.yaml
  - ../record-release.yaml
resources:
  - resources.yaml
targetResources:
  - targets.yaml
results:
  - policy: deny-latest-tag
    rule: pinned-image
    resources: [pinned]
    result: pass
  - policy: deny-latest-tag
    rule: pinned-image
    resources: [latest, untagged]
    result: fail
  - policy: deny-latest-tag
    rule: pinned-image
    resources: [other/elsewhere]
    result: skip
  - policy: isolate-namespace
    rule: same-namespace-only
    resources: [sluice-tour]
    generatedResource: expected-network-policy.yaml
    result: pass
  - policy: record-release
    rule: annotate-settings
    resources: [settings]
    patchedResources: expected-settings.yaml
    result: pass
