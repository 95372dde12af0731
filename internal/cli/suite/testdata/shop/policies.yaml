apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: team}
spec:
  background: false
  rules:
    - name: labelled
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: "a team | <label> is needed"
        pattern: {metadata: {labels: {team: "?*"}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: advice, annotations: {policies.kyverno.io/scored: "false"}}
spec:
  background: false
  rules:
    - name: labelled
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: "a team | <label> is needed"
        pattern: {metadata: {labels: {team: "?*"}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: keep}
spec:
  background: false
  rules:
    - name: no-delete
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        deny: {conditions: {all: [{key: "{{ request.operation }}", operator: Equals, value: DELETE}]}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: stamp}
spec:
  background: false
  rules:
    - name: tier
      match: {any: [{resources: {kinds: [Service]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {tier: front}}}}
    - name: zone
      match: {any: [{resources: {kinds: [Service]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {zone: a}}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: provision}
spec:
  background: false
  rules:
    - name: token
      match: {any: [{resources: {kinds: [Namespace]}}]}
      generate:
        apiVersion: v1
        kind: Secret
        name: token
        namespace: "{{ request.object.metadata.name }}"
        data: {stringData: {user: shop}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: copy}
spec:
  background: false
  rules:
    - name: pull
      match: {any: [{resources: {kinds: [Namespace]}}]}
      generate:
        apiVersion: v1
        kind: Secret
        name: pull
        namespace: "{{ request.object.metadata.name }}"
        clone: {namespace: default, name: pull}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: touch}
spec:
  background: false
  rules:
    - name: settings
      match: {any: [{resources: {kinds: [Service]}}]}
      mutate:
        targets: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: settings}]
        patchStrategicMerge: {data: {touched: today}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: lookup}
spec:
  background: false
  rules:
    - name: call
      match: {any: [{resources: {kinds: [Pod]}}]}
      context:
        - name: open
          apiCall: {urlPath: /apis/shop.example/v1/hours, jmesPath: open}
      validate:
        deny: {conditions: {all: [{key: "{{ open }}", operator: NotEquals, value: always}]}}
    - name: config
      match: {any: [{resources: {kinds: [Pod]}}]}
      context:
        - name: open
          configMap: {name: hours, namespace: default}
      validate:
        deny: {conditions: {all: [{key: "{{ open.data.open }}", operator: NotEquals, value: always}]}}
    - name: global
      match: {any: [{resources: {kinds: [Pod]}}]}
      context:
        - name: open
          globalReference: {name: hours.open}
      validate:
        deny: {conditions: {all: [{key: "{{ open }}", operator: NotEquals, value: always}]}}
