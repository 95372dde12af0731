apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: json-examples
policies: [keep-databases.yaml]
jsonPayloads: [resize.json, replace.json]
results:
  - {policy: keep-databases, resources: [resize.json], result: pass}
  - {policy: keep-databases, resources: [replace.json], result: fail}
