apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: pod-defaults
policies: [../policies.yaml]
resources: [resources.yaml]
results:
  # The last policy's output holds the changes of all four.
  - policy: mirror-images
    rule: use-mirror
    resources: [web]
    patchedResources: expected.yaml
    result: pass
