# Defaults for new Pods, in every namespace.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-labels
spec:
  rules:
    - name: cost-centre
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE]}
      mutate:
        patchStrategicMerge:
          metadata:
            labels:
              +(example.com/cost-centre): "{{ request.namespace }}"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-requests
spec:
  rules:
    - name: ephemeral-storage
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE]}
      mutate:
        patchStrategicMerge:
          spec:
            containers:
              - (name): "*"
                resources:
                  requests:
                    +(ephemeral-storage): 64Mi
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-spread
spec:
  rules:
    - name: across-zones
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE]}
      preconditions:
        all:
          - key: "{{ length(request.object.spec.topologySpreadConstraints || `[]`) }}"
            operator: Equals
            value: 0
      mutate:
        patchesJson6902: |-
          - op: add
            path: /spec/topologySpreadConstraints
            value:
              - maxSkew: 1
                topologyKey: topology.kubernetes.io/zone
                whenUnsatisfiable: ScheduleAnyway
                labelSelector: {}
---
# Pulls the images of one registry through a mirror.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: mirror-images
spec:
  rules:
    - name: use-mirror
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE]}
      mutate:
        foreach:
          - list: request.object.spec.containers
            preconditions:
              all:
                - key: "{{ starts_with(element.image, 'registry.example.com/') }}"
                  operator: Equals
                  value: true
            patchStrategicMerge:
              spec:
                containers:
                  - name: "{{ element.name }}"
                    image: "mirror.example.com/{{ trim_prefix(element.image, 'registry.example.com/') }}"
