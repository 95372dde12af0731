# Denies a Pod that runs an image by its latest tag.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: deny-latest-tag
spec:
  rules:
    - name: pinned-image
      match:
        any:
          - resources:
              kinds: [Pod]
              namespaces: ["sluice-tour*"]
              operations: [CREATE, UPDATE]
      validate:
        failureAction: Enforce
        message: Pin each image to a version or a digest.
        pattern:
          spec:
            containers:
              - image: "*:* & !*:latest"
