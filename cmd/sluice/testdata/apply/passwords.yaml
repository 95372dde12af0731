apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: passwords}
spec:
  rules:
  - name: long-enough
    match: {any: [{resources: {kinds: [Secret]}}]}
    validate:
      pattern: {data: {password: "????????????????????*"}}
  - name: not-guessable
    match: {any: [{resources: {kinds: [Secret]}}]}
    preconditions:
      all: [{key: "{{ request.object.metadata.name }}", operator: Equals, value: db}]
    validate:
      message: Choose another password.
      deny:
        conditions:
          all: [{key: "{{ to_upper(base64_decode(request.object.data.password)) }}", operator: Equals, value: "HUNT*"}]
