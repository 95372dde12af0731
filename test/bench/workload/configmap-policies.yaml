# Policies that read every key and value of a ConfigMap.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-private-keys
spec:
  rules:
    - name: values
      match:
        any:
          - resources: {kinds: [ConfigMap]}
      validate:
        failureAction: Enforce
        foreach:
          - list: items(request.object.data, 'key', 'value')
            deny:
              conditions:
                any:
                  - key: "{{ ends_with(element.key, '.key') || contains(element.value, 'PRIVATE KEY') }}"
                    operator: Equals
                    value: true
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-private-keys
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  validations:
    - expression: object.data.all(key, !key.endsWith('.key') && !object.data[key].contains('PRIVATE KEY'))
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: add-checksum
spec:
  rules:
    - name: checksum
      match:
        any:
          - resources: {kinds: [ConfigMap]}
      mutate:
        patchStrategicMerge:
          data:
            checksum: "{{ sha256(to_string(request.object.data)) }}"
