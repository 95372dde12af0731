# When the ConfigMap "release" is written, copies its version to an annotation
# on another, existing object: the ConfigMap "settings" beside it.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: record-release
spec:
  rules:
    - name: annotate-settings
      match:
        any:
          - resources:
              kinds: [ConfigMap]
              names: [release]
              namespaces: ["sluice-tour*"]
              operations: [CREATE, UPDATE]
      mutate:
        targets:
          - apiVersion: v1
            kind: ConfigMap
            namespace: "{{ request.object.metadata.namespace }}"
            name: settings
        patchStrategicMerge:
          metadata:
            annotations:
              example.com/release: "{{ request.object.data.version }}"
