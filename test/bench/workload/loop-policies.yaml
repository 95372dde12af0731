# Each of these policies changes every container of a Pod.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: anchors}
spec:
  rules:
    - name: each
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
          - list: request.object.spec.containers
            patchStrategicMerge:
              spec:
                containers:
                  - (name): "{{ element.name }}"
                    resources: {limits: {+(cpu): "1"}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: annotations}
spec:
  rules:
    - name: each
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
          - list: request.object.spec.containers
            patchStrategicMerge:
              metadata:
                annotations: {"example.com/{{ element.name }}": "{{ element.image }}"}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: json-patch}
spec:
  rules:
    - name: each
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
          - list: request.object.spec.containers
            patchesJson6902: |
              - {op: replace, path: "/spec/containers/{{ elementIndex }}/imagePullPolicy", value: Always}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: nested}
spec:
  rules:
    - name: each
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
          - list: request.object.spec.containers
            foreach:
              - list: element.env
                patchStrategicMerge:
                  spec:
                    containers:
                      - name: "{{ element0.name }}"
                        env: [{name: "HAS_{{ element1.name }}", value: "true"}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: nested-json-patch}
spec:
  rules:
    - name: each
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
          - list: request.object.spec.containers
            foreach:
              - list: element.volumeMounts
                patchesJson6902: |
                  - {op: add, path: "/spec/containers/{{ elementIndex0 }}/volumeMounts/{{ elementIndex1 }}/mountPropagation", value: None}
---
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: cel-apply-configuration}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{spec: Object.spec{containers: object.spec.containers.map(c,
            Object.spec.containers{name: c.name, imagePullPolicy: "Always"})}}
---
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: cel-json-patch}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          object.spec.containers.transformList(i, c,
            JSONPatch{op: "replace", path: "/spec/containers/" + string(i) + "/imagePullPolicy", value: "Always"})
