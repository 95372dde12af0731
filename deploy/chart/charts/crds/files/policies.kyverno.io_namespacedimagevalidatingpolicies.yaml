---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: namespacedimagevalidatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: NamespacedImageValidatingPolicy
    listKind: NamespacedImageValidatingPolicyList
    plural: namespacedimagevalidatingpolicies
    shortNames:
    - nivpol
    singular: namespacedimagevalidatingpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    - jsonPath: .status.rulesAppliedCount
      name: APPLIED
      type: integer
    - jsonPath: .status.violationCount
      name: VIOLATIONS
      type: integer
    - jsonPath: .status.resourcesBlockedCount
      name: BLOCKED
      type: integer
    - jsonPath: .status.rulesFailedCount
      name: ERRORS
      priority: 1
      type: integer
    name: v1
    schema:
      openAPIV3Schema:
        description: NamespacedImageValidatingPolicy verifies the signatures of images,
          in its own namespace.
        properties:
          apiVersion:
            description: APIVersion defines the versioned schema of this representation
              of an object.
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what the policy matches, and what it does.
            properties:
              attestations:
                description: Attestations are the types of statement that the validations
                  can ask for.
                items:
                  description: Attestation is a type of statement, with exactly one
                    of intoto and referrer.
                  properties:
                    intoto:
                      description: InToto is a statement that cosign has signed.
                      properties:
                        type:
                          description: Type is that of the predicate, or of the artifact.
                          type: string
                      required:
                      - type
                      type: object
                    name:
                      description: Name is how expressions refer to it, as attestations.<name>.
                      type: string
                    referrer:
                      description: Referrer is an artifact that Notary has signed.
                      properties:
                        type:
                          description: Type is that of the predicate, or of the artifact.
                          type: string
                      required:
                      - type
                      type: object
                  required:
                  - name
                  type: object
                type: array
              attestors:
                description: Attestors are those whose signatures the validations
                  can ask for.
                items:
                  description: Attestor is whom to trust, with exactly one of cosign
                    and notary.
                  properties:
                    cosign:
                      description: Cosign checks signatures in the formats of Sigstore.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations must all have been signed with
                            the image.
                          type: object
                        certificate:
                          description: Certificate is a certificate, a chain, or both.
                          properties:
                            cert:
                              description: Cert holds the signer's key.
                              properties:
                                expression:
                                  description: Expression computes it.
                                  type: string
                                value:
                                  description: Value is the text.
                                  type: string
                              type: object
                            certChain:
                              description: CertChain is what the signer's certificate
                                must lead to. Its root comes last.
                              properties:
                                expression:
                                  description: Expression computes it.
                                  type: string
                                value:
                                  description: Value is the text.
                                  type: string
                              type: object
                          type: object
                        ctlog:
                          description: CTLog says how transparency logs and timestamps
                            are checked.
                          properties:
                            ctLogPubKey:
                              description: CTLogPubKey is the certificate log's key,
                                in place of those of the trusted root.
                              type: string
                            insecureIgnoreSCT:
                              description: InsecureIgnoreSCT waives the certificate
                                log's timestamp.
                              type: boolean
                            insecureIgnoreTlog:
                              description: InsecureIgnoreTlog waives the entry in
                                a transparency log.
                              type: boolean
                            rekorPubKey:
                              description: RekorPubKey is that log's key, in place
                                of those of the trusted root.
                              type: string
                            tsaCertChain:
                              description: TSACertChain is what a signature's timestamp
                                must lead to.
                              type: string
                            url:
                              description: URL is the transparency log that is searched
                                for a signature without a receipt.
                              type: string
                          type: object
                        key:
                          description: Key is a public key.
                          properties:
                            data:
                              description: Data is the key, in PEM.
                              type: string
                            expression:
                              description: Expression computes it.
                              type: string
                            hashAlgorithm:
                              description: HashAlgorithm is sha224, sha256, sha384
                                or sha512. The default is sha256.
                              type: string
                            kms:
                              description: KMS is k8s://<namespace>/<name>, for a
                                Secret's cosign.pub. Key management services are not
                                supported.
                              type: string
                          type: object
                        keyless:
                          description: Keyless is an identity in a short-lived certificate.
                          properties:
                            additionalExtensions:
                              additionalProperties:
                                type: string
                              description: AdditionalExtensions are globs for Fulcio's
                                extensions, which hold for every identity.
                              type: object
                            identities:
                              description: Identities are the signers. Any one may
                                match.
                              items:
                                description: |-
                                  Identity is a signer. Its certificate must have the issuer, the extensions, and a name
                                  that is the subject or matches subjectRegExp.
                                properties:
                                  additionalExtensions:
                                    additionalProperties:
                                      type: string
                                    description: AdditionalExtensions are globs for
                                      Fulcio's extensions.
                                    type: object
                                  issuer:
                                    description: Issuer is the exact OIDC issuer.
                                    type: string
                                  issuerRegExp:
                                    description: IssuerRegExp is an unanchored regular
                                      expression for it.
                                    type: string
                                  subject:
                                    description: Subject is exactly one of the certificate's
                                      alternative names.
                                    type: string
                                  subjectExpression:
                                    description: SubjectExpression computes the subject.
                                    type: string
                                  subjectRegExp:
                                    description: SubjectRegExp is an unanchored regular
                                      expression for that name.
                                    type: string
                                type: object
                              type: array
                            roots:
                              description: Roots are the certificate authorities,
                                in PEM. The default is those of the trusted root.
                              type: string
                          required:
                          - identities
                          type: object
                        source:
                          description: Source says where the signatures are, if not
                            beside the image.
                          properties:
                            PullSecrets:
                              description: PullSecrets log in to their registry. The
                                key is spelt as in Kyverno.
                              items:
                                description: |-
                                  LocalObjectReference contains enough information to let you locate the
                                  referenced object inside the same namespace.
                                properties:
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty.
                                    type: string
                                type: object
                                x-kubernetes-map-type: atomic
                              type: array
                            repository:
                              description: Repository holds them in place of the image's
                                own.
                              type: string
                            tagPrefix:
                              description: TagPrefix comes before the names of their
                                tags.
                              type: string
                          type: object
                        trustedRoot:
                          description: TrustedRoot is Sigstore's trusted root, in
                            JSON. It takes the place of tuf.
                          properties:
                            expression:
                              description: Expression computes it.
                              type: string
                            value:
                              description: Value is the text.
                              type: string
                          type: object
                        tuf:
                          description: TUF is the repository that serves the trusted
                            root.
                          properties:
                            mirror:
                              description: Mirror is its URL.
                              type: string
                            root:
                              description: Root is its first root.json.
                              properties:
                                data:
                                  description: Data is its content, in base64.
                                  type: string
                                path:
                                  description: 'Path names a file or a URL. It is
                                    not supported: give data.'
                                  type: string
                              type: object
                          type: object
                      type: object
                    name:
                      description: Name is how expressions refer to it, as attestors.<name>.
                      type: string
                    notary:
                      description: Notary checks signatures of the Notary Project.
                      properties:
                        certs:
                          description: Certs are the trusted certificates, in PEM.
                          properties:
                            expression:
                              description: Expression computes it.
                              type: string
                            value:
                              description: Value is the text.
                              type: string
                          type: object
                        tsaCerts:
                          description: TSACerts are those of the trusted timestamp
                            authorities.
                          properties:
                            expression:
                              description: Expression computes it.
                              type: string
                            value:
                              description: Value is the text.
                              type: string
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              auditAnnotations:
                description: AuditAnnotations become properties of the policy's results
                  in reports.
                items:
                  description: AuditAnnotation describes how to produce an audit annotation
                    for an API request.
                  properties:
                    key:
                      description: |-
                        key specifies the audit annotation key. The audit annotation keys of
                        a ValidatingAdmissionPolicy must be unique.
                      type: string
                    valueExpression:
                      description: |-
                        valueExpression represents the expression which is evaluated by CEL to
                        produce an audit annotation value.
                      type: string
                  required:
                  - key
                  - valueExpression
                  type: object
                type: array
              autogen:
                description: Autogen says what is derived from the policy.
                properties:
                  podControllers:
                    description: PodControllers are those whose Pod templates are
                      judged too.
                    properties:
                      controllers:
                        description: |-
                          Controllers are among daemonsets, deployments, replicasets, statefulsets,
                          jobs and cronjobs. The default is all, and an empty list is none.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              credentials:
                description: Credentials say how to log in to registries.
                properties:
                  allowInsecureRegistry:
                    description: AllowInsecureRegistry permits a registry without
                      trusted TLS.
                    type: boolean
                  providers:
                    description: Providers are credential helpers.
                    items:
                      enum:
                      - default
                      - amazon
                      - azure
                      - google
                      - github
                      type: string
                    type: array
                  secrets:
                    description: Secrets name image pull Secrets.
                    items:
                      type: string
                    type: array
                type: object
              evaluation:
                description: Evaluation says when the policy is evaluated, and on
                  what.
                properties:
                  admission:
                    description: Admission evaluates requests. It is on by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  background:
                    description: Background scans stored objects for reports. It is
                      on by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  mode:
                    description: Mode is Kubernetes, the default, or JSON for any
                      payload on the command line.
                    type: string
                type: object
              failurePolicy:
                description: FailurePolicy says what becomes of a request that cannot
                  be judged. The default is Fail.
                enum:
                - Ignore
                - Fail
                type: string
              images:
                description: Images are lists of images, beside the containers of
                  Pods and their controllers.
                items:
                  description: ImageList is a list that expressions read as images.<name>.
                  properties:
                    expression:
                      description: Expression gives a list of strings.
                      type: string
                    name:
                      description: Name may be that of a built-in list, which this
                        one then replaces.
                      type: string
                  required:
                  - expression
                  - name
                  type: object
                type: array
              matchConditions:
                description: MatchConditions must all hold for the policy to apply.
                items:
                  description: MatchCondition represents a condition which must by
                    fulfilled for a request to be sent to a webhook.
                  properties:
                    expression:
                      description: expression represents the expression which will
                        be evaluated by CEL. Must evaluate to bool.
                      type: string
                    name:
                      description: |-
                        name is an identifier for this match condition, used for strategic merging of MatchConditions,
                        as well as providing an identifier for logging purposes.
                      type: string
                  required:
                  - expression
                  - name
                  type: object
                type: array
              matchConstraints:
                description: MatchConstraints select the requests that the policy
                  applies to.
                properties:
                  excludeResourceRules:
                    description: excludeResourceRules describes what operations on
                      what resources/subresources the ValidatingAdmissionPolicy should
                      not care about.
                    items:
                      description: NamedRuleWithOperations is a tuple of Operations
                        and Resources with ResourceNames.
                      properties:
                        apiGroups:
                          description: |-
                            apiGroups is the API groups the resources belong to. '*' is all groups.
                            If '*' is present, the length of the slice must be one.
                            Required.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        apiVersions:
                          description: |-
                            apiVersions is the API versions the resources belong to. '*' is all versions.
                            If '*' is present, the length of the slice must be one.
                            Required.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        operations:
                          description: |-
                            operations is the operations the admission hook cares about - CREATE, UPDATE, DELETE, CONNECT or *
                            for all of those operations and any future admission...
                          items:
                            description: OperationType specifies an operation for
                              a request.
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resourceNames:
                          description: resourceNames is an optional white list of
                            names that the rule applies to.  An empty set means that
                            everything is allowed.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          description: |-
                            resources is a list of resources this rule applies to.

                            For example:
                            'pods' means pods.
                            'pods/log' means the log subresource of pods.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        scope:
                          description: scope specifies the scope of this rule.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                  matchPolicy:
                    description: |-
                      matchPolicy defines how the "MatchResources" list is used to match incoming requests.
                      Allowed values are "Exact" or "Equivalent".
                    type: string
                  namespaceSelector:
                    description: |-
                      namespaceSelector decides whether to run the admission control policy on an object based
                      on whether the namespace for that object matches the selector.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: matchLabels is a map of {key,value} pairs.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  objectSelector:
                    description: |-
                      objectSelector decides whether to run the validation based on if the
                      object has matching labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: matchLabels is a map of {key,value} pairs.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  resourceRules:
                    description: resourceRules describes what operations on what resources/subresources
                      the ValidatingAdmissionPolicy matches.
                    items:
                      description: NamedRuleWithOperations is a tuple of Operations
                        and Resources with ResourceNames.
                      properties:
                        apiGroups:
                          description: |-
                            apiGroups is the API groups the resources belong to. '*' is all groups.
                            If '*' is present, the length of the slice must be one.
                            Required.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        apiVersions:
                          description: |-
                            apiVersions is the API versions the resources belong to. '*' is all versions.
                            If '*' is present, the length of the slice must be one.
                            Required.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        operations:
                          description: |-
                            operations is the operations the admission hook cares about - CREATE, UPDATE, DELETE, CONNECT or *
                            for all of those operations and any future admission...
                          items:
                            description: OperationType specifies an operation for
                              a request.
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resourceNames:
                          description: resourceNames is an optional white list of
                            names that the rule applies to.  An empty set means that
                            everything is allowed.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          description: |-
                            resources is a list of resources this rule applies to.

                            For example:
                            'pods' means pods.
                            'pods/log' means the log subresource of pods.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        scope:
                          description: scope specifies the scope of this rule.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-map-type: atomic
              matchImageReferences:
                description: MatchImageReferences select the images that are judged.
                  Any one may match, and none means all.
                items:
                  description: MatchImageReference selects images by exactly one of
                    its fields.
                  properties:
                    expression:
                      description: Expression is a condition on the string ref.
                      type: string
                    glob:
                      description: Glob may hold *, ?, [a-z] and {a,b}.
                      type: string
                  type: object
                type: array
              validationActions:
                description: ValidationActions say what a violation causes. The default
                  is Deny.
                items:
                  description: ValidationAction specifies a policy enforcement action.
                  enum:
                  - Deny
                  - Audit
                  - Warn
                  type: string
                type: array
              validationConfigurations:
                description: ValidationConfigurations say what holds for every matching
                  image, whatever the validations do.
                properties:
                  mutateDigest:
                    description: MutateDigest pins the tags of containers to their
                      digests.
                    type: boolean
                  required:
                    description: Required refuses an image for which no validation
                      has found a signature or an attestation.
                    type: boolean
                  verifyDigest:
                    description: VerifyDigest refuses an image that has no digest.
                    type: boolean
                type: object
              validations:
                description: Validations are evaluated in order, up to the first that
                  does not hold.
                items:
                  description: Validation specifies the CEL expression which is used
                    to apply the validation.
                  properties:
                    expression:
                      description: |-
                        expression represents the expression which will be evaluated by CEL.
                        ref: https://github.
                      type: string
                    message:
                      description: |-
                        message represents the message displayed when validation fails. The message is required if the Expression contains
                        line breaks.
                      type: string
                    messageExpression:
                      description: messageExpression declares a CEL expression that
                        evaluates to the validation failure message that is returned
                        when this rule fails.
                      type: string
                    reason:
                      description: reason represents a machine-readable description
                        of why this validation failed.
                      type: string
                  required:
                  - expression
                  type: object
                type: array
              variables:
                description: Variables are evaluated when they are first read, and
                  may read earlier ones.
                items:
                  description: Variable is the definition of a variable that is used
                    for composition. A variable is defined as a named expression.
                  properties:
                    expression:
                      description: expression is the expression that will be evaluated
                        as the value of the variable.
                      type: string
                    name:
                      description: name is the name of the variable. The name must
                        be a valid CEL identifier and unique among all variables.
                      type: string
                  required:
                  - expression
                  - name
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
              webhookConfiguration:
                description: WebhookConfiguration tunes the webhook that evaluates
                  the policy.
                properties:
                  timeoutSeconds:
                    description: TimeoutSeconds is how long the API server waits,
                      from 1 to 30.
                    format: int32
                    type: integer
                type: object
            required:
            - attestors
            type: object
          status:
            description: Status says whether the policy is in force, and what it has
              done.
            properties:
              autogen:
                description: Autogen holds the variants.
                properties:
                  configs:
                    additionalProperties:
                      description: AutogenConfig is one variant.
                      properties:
                        spec:
                          description: Spec is the policy's, rewritten for the targets.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        targets:
                          description: Targets are the controllers that it matches.
                          items:
                            description: AutogenTarget is a kind of Pod controller.
                            properties:
                              group:
                                type: string
                              kind:
                                type: string
                              resource:
                                type: string
                              version:
                                type: string
                            required:
                            - kind
                            - resource
                            - version
                            type: object
                          type: array
                      required:
                      - spec
                      type: object
                    description: Configs has the variant for CronJobs under cronjobs,
                      and the other under defaults.
                    type: object
                type: object
              averageExecutionTime:
                description: AverageExecutionTime is the mean time of an evaluation,
                  such as 12.5µs.
                type: string
              conditionStatus:
                description: ConditionStatus says whether the policy is in force.
                properties:
                  conditions:
                    description: Conditions are those two, and BackgroundFailing while
                      background work fails.
                    items:
                      description: Condition contains details for one aspect of the
                        current state of this API Resource.
                      properties:
                        lastTransitionTime:
                          description: |-
                            lastTransitionTime is the last time the condition transitioned from one status to another.
                            This should be when the underlying condition changed.
                          format: date-time
                          type: string
                        message:
                          description: |-
                            message is a human readable message indicating details about the transition.
                            This may be an empty string.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: |-
                            observedGeneration represents the .metadata.generation that the condition was set based upon.
                            For instance, if .metadata.generation is currently 12, but the .
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: reason contains a programmatic identifier indicating
                            the reason for the condition's last transition.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: status of the condition, one of True, False,
                            Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: type of condition in CamelCase or in foo.example.com/CamelCase.
                          maxLength: 316
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    type: array
                  message:
                    description: Message is where Kyverno says why it made no native
                      policy. Sluice does not set it.
                    type: string
                  ready:
                    description: Ready is true when neither WebhookConfigured nor
                      RBACPermissionsGranted is false.
                    type: boolean
                type: object
              evaluationCount:
                description: EvaluationCount is how often a rule was evaluated, skips
                  included.
                format: int64
                type: integer
              executionNanoseconds:
                description: ExecutionNanoseconds is the time that all evaluations
                  took together.
                format: int64
                type: integer
              generated:
                description: Generated says that a native admission policy stands
                  in for this one. Sluice makes none.
                type: boolean
              resourcesBlockedCount:
                description: ResourcesBlockedCount is how many requests were denied.
                format: int64
                type: integer
              resourcesGeneratedCount:
                description: ResourcesGeneratedCount is how many objects were created.
                format: int64
                type: integer
              resourcesMutatedCount:
                description: ResourcesMutatedCount is how often an object was changed.
                format: int64
                type: integer
              ruleStatus:
                description: |-
                  RuleStatus has the counts of the policy as written, and of each variant for
                  Pod controllers.
                items:
                  description: RuleStatus has the counts of one rule.
                  properties:
                    averageExecutionTime:
                      description: AverageExecutionTime is the mean time of an evaluation,
                        such as 12.5µs.
                      type: string
                    evaluationCount:
                      description: EvaluationCount is how often a rule was evaluated,
                        skips included.
                      format: int64
                      type: integer
                    executionNanoseconds:
                      description: ExecutionNanoseconds is the time that all evaluations
                        took together.
                      format: int64
                      type: integer
                    resourcesBlockedCount:
                      description: ResourcesBlockedCount is how many requests were
                        denied.
                      format: int64
                      type: integer
                    resourcesGeneratedCount:
                      description: ResourcesGeneratedCount is how many objects were
                        created.
                      format: int64
                      type: integer
                    resourcesMutatedCount:
                      description: ResourcesMutatedCount is how often an object was
                        changed.
                      format: int64
                      type: integer
                    ruleName:
                      description: Name is the rule's name.
                      type: string
                    rulesAppliedCount:
                      description: RulesAppliedCount is how often a rule passed, or
                        did its work.
                      format: int64
                      type: integer
                    rulesFailedCount:
                      description: RulesFailedCount is how often a rule ended in an
                        error.
                      format: int64
                      type: integer
                    violationCount:
                      description: ViolationCount is how often an object broke a rule.
                      format: int64
                      type: integer
                  required:
                  - ruleName
                  type: object
                type: array
              rulesAppliedCount:
                description: RulesAppliedCount is how often a rule passed, or did
                  its work.
                format: int64
                type: integer
              rulesFailedCount:
                description: RulesFailedCount is how often a rule ended in an error.
                format: int64
                type: integer
              violationCount:
                description: ViolationCount is how often an object broke a rule.
                format: int64
                type: integer
              writers:
                description: |-
                  Writers record the last counts that each recent Sluice process added, so
                  that a repeated write adds nothing. The latest comes last.
                items:
                  description: StatusWriter is the last addition that one process
                    made to a policy's counts.
                  properties:
                    id:
                      description: ID is chosen by the process when it starts.
                      type: string
                    sequence:
                      description: Sequence rises with each addition.
                      format: int64
                      type: integer
                  required:
                  - id
                  - sequence
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    - jsonPath: .status.rulesAppliedCount
      name: APPLIED
      type: integer
    - jsonPath: .status.violationCount
      name: VIOLATIONS
      type: integer
    - jsonPath: .status.resourcesBlockedCount
      name: BLOCKED
      type: integer
    - jsonPath: .status.rulesFailedCount
      name: ERRORS
      priority: 1
      type: integer
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: NamespacedImageValidatingPolicy verifies the signatures of images,
          in its own namespace.
        properties:
          apiVersion:
            description: APIVersion defines the versioned schema of this representation
              of an object.
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what the policy matches, and what it does.
            properties:
              attestations:
                description: Attestations are the types of statement that the validations
                  can ask for.
                items:
                  description: Attestation is a type of statement, with exactly one
                    of intoto and referrer.
                  properties:
                    intoto:
                      description: InToto is a statement that cosign has signed.
                      properties:
                        type:
                          description: Type is that of the predicate, or of the artifact.
                          type: string
                      required:
                      - type
                      type: object
                    name:
                      description: Name is how expressions refer to it, as attestations.<name>.
                      type: string
                    referrer:
                      description: Referrer is an artifact that Notary has signed.
                      properties:
                        type:
                          description: Type is that of the predicate, or of the artifact.
                          type: string
                      required:
                      - type
                      type: object
                  required:
                  - name
                  type: object
                type: array
              attestors:
                description: Attestors are those whose signatures the validations
                  can ask for.
                items:
                  description: Attestor is whom to trust, with exactly one of cosign
                    and notary.
                  properties:
                    cosign:
                      description: Cosign checks signatures in the formats of Sigstore.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations must all have been signed with
                            the image.
                          type: object
                        certificate:
                          description: Certificate is a certificate, a chain, or both.
                          properties:
                            cert:
                              description: Cert holds the signer's key.
                              properties:
                                expression:
                                  description: Expression computes it.
                                  type: string
                                value:
                                  description: Value is the text.
                                  type: string
                              type: object
                            certChain:
                              description: CertChain is what the signer's certificate
                                must lead to. Its root comes last.
                              properties:
                                expression:
                                  description: Expression computes it.
                                  type: string
                                value:
                                  description: Value is the text.
                                  type: string
                              type: object
                          type: object
                        ctlog:
                          description: CTLog says how transparency logs and timestamps
                            are checked.
                          properties:
                            ctLogPubKey:
                              description: CTLogPubKey is the certificate log's key,
                                in place of those of the trusted root.
                              type: string
                            insecureIgnoreSCT:
                              description: InsecureIgnoreSCT waives the certificate
                                log's timestamp.
                              type: boolean
                            insecureIgnoreTlog:
                              description: InsecureIgnoreTlog waives the entry in
                                a transparency log.
                              type: boolean
                            rekorPubKey:
                              description: RekorPubKey is that log's key, in place
                                of those of the trusted root.
                              type: string
                            tsaCertChain:
                              description: TSACertChain is what a signature's timestamp
                                must lead to.
                              type: string
                            url:
                              description: URL is the transparency log that is searched
                                for a signature without a receipt.
                              type: string
                          type: object
                        key:
                          description: Key is a public key.
                          properties:
                            data:
                              description: Data is the key, in PEM.
                              type: string
                            expression:
                              description: Expression computes it.
                              type: string
                            hashAlgorithm:
                              description: HashAlgorithm is sha224, sha256, sha384
                                or sha512. The default is sha256.
                              type: string
                            kms:
                              description: KMS is k8s://<namespace>/<name>, for a
                                Secret's cosign.pub. Key management services are not
                                supported.
                              type: string
                          type: object
                        keyless:
                          description: Keyless is an identity in a short-lived certificate.
                          properties:
                            additionalExtensions:
                              additionalProperties:
                                type: string
                              description: AdditionalExtensions are globs for Fulcio's
                                extensions, which hold for every identity.
                              type: object
                            identities:
                              description: Identities are the signers. Any one may
                                match.
                              items:
                                description: |-
                                  Identity is a signer. Its certificate must have the issuer, the extensions, and a name
                                  that is the subject or matches subjectRegExp.
                                properties:
                                  additionalExtensions:
                                    additionalProperties:
                                      type: string
                                    description: AdditionalExtensions are globs for
                                      Fulcio's extensions.
                                    type: object
                                  issuer:
                                    description: Issuer is the exact OIDC issuer.
                                    type: string
                                  issuerRegExp:
                                    description: IssuerRegExp is an unanchored regular
                                      expression for it.
                                    type: string
                                  subject:
                                    description: Subject is exactly one of the certificate's
                                      alternative names.
                                    type: string
                                  subjectExpression:
                                    description: SubjectExpression computes the subject.
                                    type: string
                                  subjectRegExp:
                                    description: SubjectRegExp is an unanchored regular
                                      expression for that name.
                                    type: string
                                type: object
                              type: array
                            roots:
                              description: Roots are the certificate authorities,
                                in PEM. The default is those of the trusted root.
                              type: string
                          required:
                          - identities
                          type: object
                        source:
                          description: Source says where the signatures are, if not
                            beside the image.
                          properties:
                            PullSecrets:
                              description: PullSecrets log in to their registry. The
                                key is spelt as in Kyverno.
                              items:
                                description: |-
                                  LocalObjectReference contains enough information to let you locate the
                                  referenced object inside the same namespace.
                                properties:
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty.
                                    type: string
                                type: object
                                x-kubernetes-map-type: atomic
                              type: array
                            repository:
                              description: Repository holds them in place of the image's
                                own.
                              type: string
                            tagPrefix:
                              description: TagPrefix comes before the names of their
                                tags.
                              type: string
                          type: object
                        trustedRoot:
                          description: TrustedRoot is Sigstore's trusted root, in
                            JSON. It takes the place of tuf.
                          properties:
                            expression:
                              description: Expression computes it.
                              type: string
                            value:
                              description: Value is the text.
                              type: string
                          type: object
                        tuf:
                          description: TUF is the repository that serves the trusted
                            root.
                          properties:
                            mirror:
                              description: Mirror is its URL.
                              type: string
                            root:
                              description: Root is its first root.json.
                              properties:
                                data:
                                  description: Data is its content, in base64.
                                  type: string
                                path:
                                  description: 'Path names a file or a URL. It is
                                    not supported: give data.'
                                  type: string
                              type: object
                          type: object
                      type: object
                    name:
                      description: Name is how expressions refer to it, as attestors.<name>.
                      type: string
                    notary:
                      description: Notary checks signatures of the Notary Project.
                      properties:
                        certs:
                          description: Certs are the trusted certificates, in PEM.
                          properties:
                            expression:
                              description: Expression computes it.
                              type: string
                            value:
                              description: Value is the text.
                              type: string
                          type: object
                        tsaCerts:
                          description: TSACerts are those of the trusted timestamp
                            authorities.
                          properties:
                            expression:
                              description: Expression computes it.
                              type: string
                            value:
                              description: Value is the text.
                              type: string
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              auditAnnotations:
                description: AuditAnnotations become properties of the policy's results
                  in reports.
                items:
                  description: AuditAnnotation describes how to produce an audit annotation
                    for an API request.
                  properties:
                    key:
                      description: |-
                        key specifies the audit annotation key. The audit annotation keys of
                        a ValidatingAdmissionPolicy must be unique.
                      type: string
                    valueExpression:
                      description: |-
                        valueExpression represents the expression which is evaluated by CEL to
                        produce an audit annotation value.
                      type: string
                  required:
                  - key
                  - valueExpression
                  type: object
                type: array
              autogen:
                description: Autogen says what is derived from the policy.
                properties:
                  podControllers:
                    description: PodControllers are those whose Pod templates are
                      judged too.
                    properties:
                      controllers:
                        description: |-
                          Controllers are among daemonsets, deployments, replicasets, statefulsets,
                          jobs and cronjobs. The default is all, and an empty list is none.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              credentials:
                description: Credentials say how to log in to registries.
                properties:
                  allowInsecureRegistry:
                    description: AllowInsecureRegistry permits a registry without
                      trusted TLS.
                    type: boolean
                  providers:
                    description: Providers are credential helpers.
                    items:
                      enum:
                      - default
                      - amazon
                      - azure
                      - google
                      - github
                      type: string
                    type: array
                  secrets:
                    description: Secrets name image pull Secrets.
                    items:
                      type: string
                    type: array
                type: object
              evaluation:
                description: Evaluation says when the policy is evaluated, and on
                  what.
                properties:
                  admission:
                    description: Admission evaluates requests. It is on by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  background:
                    description: Background scans stored objects for reports. It is
                      on by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  mode:
                    description: Mode is Kubernetes, the default, or JSON for any
                      payload on the command line.
                    type: string
                type: object
              failurePolicy:
                description: FailurePolicy says what becomes of a request that cannot
                  be judged. The default is Fail.
                enum:
                - Ignore
                - Fail
                type: string
              images:
                description: Images are lists of images, beside the containers of
                  Pods and their controllers.
                items:
                  description: ImageList is a list that expressions read as images.<name>.
                  properties:
                    expression:
                      description: Expression gives a list of strings.
                      type: string
                    name:
                      description: Name may be that of a built-in list, which this
                        one then replaces.
                      type: string
                  required:
                  - expression
                  - name
                  type: object
                type: array
              matchConditions:
                description: MatchConditions must all hold for the policy to apply.
                items:
                  description: MatchCondition represents a condition which must by
                    fulfilled for a request to be sent to a webhook.
                  properties:
                    expression:
                      description: expression represents the expression which will
                        be evaluated by CEL. Must evaluate to bool.
                      type: string
                    name:
                      description: |-
                        name is an identifier for this match condition, used for strategic merging of MatchConditions,
                        as well as providing an identifier for logging purposes.
                      type: string
                  required:
                  - expression
                  - name
                  type: object
                type: array
              matchConstraints:
                description: MatchConstraints select the requests that the policy
                  applies to.
                properties:
                  excludeResourceRules:
                    description: excludeResourceRules describes what operations on
                      what resources/subresources the ValidatingAdmissionPolicy should
                      not care about.
                    items:
                      description: NamedRuleWithOperations is a tuple of Operations
                        and Resources with ResourceNames.
                      properties:
                        apiGroups:
                          description: |-
                            apiGroups is the API groups the resources belong to. '*' is all groups.
                            If '*' is present, the length of the slice must be one.
                            Required.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        apiVersions:
                          description: |-
                            apiVersions is the API versions the resources belong to. '*' is all versions.
                            If '*' is present, the length of the slice must be one.
                            Required.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        operations:
                          description: |-
                            operations is the operations the admission hook cares about - CREATE, UPDATE, DELETE, CONNECT or *
                            for all of those operations and any future admission...
                          items:
                            description: OperationType specifies an operation for
                              a request.
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resourceNames:
                          description: resourceNames is an optional white list of
                            names that the rule applies to.  An empty set means that
                            everything is allowed.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          description: |-
                            resources is a list of resources this rule applies to.

                            For example:
                            'pods' means pods.
                            'pods/log' means the log subresource of pods.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        scope:
                          description: scope specifies the scope of this rule.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                  matchPolicy:
                    description: |-
                      matchPolicy defines how the "MatchResources" list is used to match incoming requests.
                      Allowed values are "Exact" or "Equivalent".
                    type: string
                  namespaceSelector:
                    description: |-
                      namespaceSelector decides whether to run the admission control policy on an object based
                      on whether the namespace for that object matches the selector.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: matchLabels is a map of {key,value} pairs.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  objectSelector:
                    description: |-
                      objectSelector decides whether to run the validation based on if the
                      object has matching labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: matchLabels is a map of {key,value} pairs.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  resourceRules:
                    description: resourceRules describes what operations on what resources/subresources
                      the ValidatingAdmissionPolicy matches.
                    items:
                      description: NamedRuleWithOperations is a tuple of Operations
                        and Resources with ResourceNames.
                      properties:
                        apiGroups:
                          description: |-
                            apiGroups is the API groups the resources belong to. '*' is all groups.
                            If '*' is present, the length of the slice must be one.
                            Required.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        apiVersions:
                          description: |-
                            apiVersions is the API versions the resources belong to. '*' is all versions.
                            If '*' is present, the length of the slice must be one.
                            Required.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        operations:
                          description: |-
                            operations is the operations the admission hook cares about - CREATE, UPDATE, DELETE, CONNECT or *
                            for all of those operations and any future admission...
                          items:
                            description: OperationType specifies an operation for
                              a request.
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resourceNames:
                          description: resourceNames is an optional white list of
                            names that the rule applies to.  An empty set means that
                            everything is allowed.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          description: |-
                            resources is a list of resources this rule applies to.

                            For example:
                            'pods' means pods.
                            'pods/log' means the log subresource of pods.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        scope:
                          description: scope specifies the scope of this rule.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-map-type: atomic
              matchImageReferences:
                description: MatchImageReferences select the images that are judged.
                  Any one may match, and none means all.
                items:
                  description: MatchImageReference selects images by exactly one of
                    its fields.
                  properties:
                    expression:
                      description: Expression is a condition on the string ref.
                      type: string
                    glob:
                      description: Glob may hold *, ?, [a-z] and {a,b}.
                      type: string
                  type: object
                type: array
              validationActions:
                description: ValidationActions say what a violation causes. The default
                  is Deny.
                items:
                  description: ValidationAction specifies a policy enforcement action.
                  enum:
                  - Deny
                  - Audit
                  - Warn
                  type: string
                type: array
              validationConfigurations:
                description: ValidationConfigurations say what holds for every matching
                  image, whatever the validations do.
                properties:
                  mutateDigest:
                    description: MutateDigest pins the tags of containers to their
                      digests.
                    type: boolean
                  required:
                    description: Required refuses an image for which no validation
                      has found a signature or an attestation.
                    type: boolean
                  verifyDigest:
                    description: VerifyDigest refuses an image that has no digest.
                    type: boolean
                type: object
              validations:
                description: Validations are evaluated in order, up to the first that
                  does not hold.
                items:
                  description: Validation specifies the CEL expression which is used
                    to apply the validation.
                  properties:
                    expression:
                      description: |-
                        expression represents the expression which will be evaluated by CEL.
                        ref: https://github.
                      type: string
                    message:
                      description: |-
                        message represents the message displayed when validation fails. The message is required if the Expression contains
                        line breaks.
                      type: string
                    messageExpression:
                      description: messageExpression declares a CEL expression that
                        evaluates to the validation failure message that is returned
                        when this rule fails.
                      type: string
                    reason:
                      description: reason represents a machine-readable description
                        of why this validation failed.
                      type: string
                  required:
                  - expression
                  type: object
                type: array
              variables:
                description: Variables are evaluated when they are first read, and
                  may read earlier ones.
                items:
                  description: Variable is the definition of a variable that is used
                    for composition. A variable is defined as a named expression.
                  properties:
                    expression:
                      description: expression is the expression that will be evaluated
                        as the value of the variable.
                      type: string
                    name:
                      description: name is the name of the variable. The name must
                        be a valid CEL identifier and unique among all variables.
                      type: string
                  required:
                  - expression
                  - name
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
              webhookConfiguration:
                description: WebhookConfiguration tunes the webhook that evaluates
                  the policy.
                properties:
                  timeoutSeconds:
                    description: TimeoutSeconds is how long the API server waits,
                      from 1 to 30.
                    format: int32
                    type: integer
                type: object
            required:
            - attestors
            type: object
          status:
            description: Status says whether the policy is in force, and what it has
              done.
            properties:
              autogen:
                description: Autogen holds the variants.
                properties:
                  configs:
                    additionalProperties:
                      description: AutogenConfig is one variant.
                      properties:
                        spec:
                          description: Spec is the policy's, rewritten for the targets.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        targets:
                          description: Targets are the controllers that it matches.
                          items:
                            description: AutogenTarget is a kind of Pod controller.
                            properties:
                              group:
                                type: string
                              kind:
                                type: string
                              resource:
                                type: string
                              version:
                                type: string
                            required:
                            - kind
                            - resource
                            - version
                            type: object
                          type: array
                      required:
                      - spec
                      type: object
                    description: Configs has the variant for CronJobs under cronjobs,
                      and the other under defaults.
                    type: object
                type: object
              averageExecutionTime:
                description: AverageExecutionTime is the mean time of an evaluation,
                  such as 12.5µs.
                type: string
              conditionStatus:
                description: ConditionStatus says whether the policy is in force.
                properties:
                  conditions:
                    description: Conditions are those two, and BackgroundFailing while
                      background work fails.
                    items:
                      description: Condition contains details for one aspect of the
                        current state of this API Resource.
                      properties:
                        lastTransitionTime:
                          description: |-
                            lastTransitionTime is the last time the condition transitioned from one status to another.
                            This should be when the underlying condition changed.
                          format: date-time
                          type: string
                        message:
                          description: |-
                            message is a human readable message indicating details about the transition.
                            This may be an empty string.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: |-
                            observedGeneration represents the .metadata.generation that the condition was set based upon.
                            For instance, if .metadata.generation is currently 12, but the .
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: reason contains a programmatic identifier indicating
                            the reason for the condition's last transition.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: status of the condition, one of True, False,
                            Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: type of condition in CamelCase or in foo.example.com/CamelCase.
                          maxLength: 316
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    type: array
                  message:
                    description: Message is where Kyverno says why it made no native
                      policy. Sluice does not set it.
                    type: string
                  ready:
                    description: Ready is true when neither WebhookConfigured nor
                      RBACPermissionsGranted is false.
                    type: boolean
                type: object
              evaluationCount:
                description: EvaluationCount is how often a rule was evaluated, skips
                  included.
                format: int64
                type: integer
              executionNanoseconds:
                description: ExecutionNanoseconds is the time that all evaluations
                  took together.
                format: int64
                type: integer
              generated:
                description: Generated says that a native admission policy stands
                  in for this one. Sluice makes none.
                type: boolean
              resourcesBlockedCount:
                description: ResourcesBlockedCount is how many requests were denied.
                format: int64
                type: integer
              resourcesGeneratedCount:
                description: ResourcesGeneratedCount is how many objects were created.
                format: int64
                type: integer
              resourcesMutatedCount:
                description: ResourcesMutatedCount is how often an object was changed.
                format: int64
                type: integer
              ruleStatus:
                description: |-
                  RuleStatus has the counts of the policy as written, and of each variant for
                  Pod controllers.
                items:
                  description: RuleStatus has the counts of one rule.
                  properties:
                    averageExecutionTime:
                      description: AverageExecutionTime is the mean time of an evaluation,
                        such as 12.5µs.
                      type: string
                    evaluationCount:
                      description: EvaluationCount is how often a rule was evaluated,
                        skips included.
                      format: int64
                      type: integer
                    executionNanoseconds:
                      description: ExecutionNanoseconds is the time that all evaluations
                        took together.
                      format: int64
                      type: integer
                    resourcesBlockedCount:
                      description: ResourcesBlockedCount is how many requests were
                        denied.
                      format: int64
                      type: integer
                    resourcesGeneratedCount:
                      description: ResourcesGeneratedCount is how many objects were
                        created.
                      format: int64
                      type: integer
                    resourcesMutatedCount:
                      description: ResourcesMutatedCount is how often an object was
                        changed.
                      format: int64
                      type: integer
                    ruleName:
                      description: Name is the rule's name.
                      type: string
                    rulesAppliedCount:
                      description: RulesAppliedCount is how often a rule passed, or
                        did its work.
                      format: int64
                      type: integer
                    rulesFailedCount:
                      description: RulesFailedCount is how often a rule ended in an
                        error.
                      format: int64
                      type: integer
                    violationCount:
                      description: ViolationCount is how often an object broke a rule.
                      format: int64
                      type: integer
                  required:
                  - ruleName
                  type: object
                type: array
              rulesAppliedCount:
                description: RulesAppliedCount is how often a rule passed, or did
                  its work.
                format: int64
                type: integer
              rulesFailedCount:
                description: RulesFailedCount is how often a rule ended in an error.
                format: int64
                type: integer
              violationCount:
                description: ViolationCount is how often an object broke a rule.
                format: int64
                type: integer
              writers:
                description: |-
                  Writers record the last counts that each recent Sluice process added, so
                  that a repeated write adds nothing. The latest comes last.
                items:
                  description: StatusWriter is the last addition that one process
                    made to a policy's counts.
                  properties:
                    id:
                      description: ID is chosen by the process when it starts.
                      type: string
                    sequence:
                      description: Sequence rises with each addition.
                      format: int64
                      type: integer
                  required:
                  - id
                  - sequence
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
