apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: onboard}
spec:
  rules:
  - name: note
    match: {any: [{resources: {kinds: [Pod]}}]}
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: "{{ request.object.metadata.name }}-note"
      namespace: "{{ request.namespace }}"
      data: {data: {seen: "true"}}
  - name: tell-team
    match: {any: [{resources: {kinds: [Pod]}}]}
    mutate:
      targets: [{apiVersion: v1, kind: ConfigMap, name: team, namespace: shop}]
      patchStrategicMerge: {data: {latest: "{{ request.object.metadata.name }}"}}
