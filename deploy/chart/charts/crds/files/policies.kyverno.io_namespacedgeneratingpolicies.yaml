---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: namespacedgeneratingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: NamespacedGeneratingPolicy
    listKind: NamespacedGeneratingPolicyList
    plural: namespacedgeneratingpolicies
    shortNames:
    - ngpol
    singular: namespacedgeneratingpolicy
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
    - jsonPath: .status.resourcesGeneratedCount
      name: GENERATED
      type: integer
    - jsonPath: .status.rulesFailedCount
      name: ERRORS
      priority: 1
      type: integer
    name: v1
    schema:
      openAPIV3Schema:
        description: NamespacedGeneratingPolicy makes objects for its triggers, in
          its own namespace.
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
              evaluation:
                description: Evaluation says when the policy is evaluated, and what
                  becomes of its objects.
                properties:
                  admission:
                    description: Admission makes requests triggers. It is on by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  generateExisting:
                    description: GenerateExisting also generates for the triggers
                      that exist already. It is off by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  orphanDownstreamOnPolicyDelete:
                    description: OrphanDownstreamOnPolicyDelete leaves the objects
                      when the policy goes. It is off by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  skipBackgroundRequests:
                    description: SkipBackgroundRequests ignores the requests that
                      Sluice makes itself. The default is true.
                    type: boolean
                  synchronize:
                    description: Synchronize keeps the objects as the policy renders
                      them. It is off by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                type: object
              generate:
                description: Generate entries are evaluated in order.
                items:
                  description: Generation has either an expression or a template.
                  properties:
                    expression:
                      description: Expression calls generator.Apply.
                      type: string
                    template:
                      description: Template gives the objects as YAML.
                      properties:
                        interpolate:
                          description: Interpolate is none, the default, or cel to
                            evaluate each (( expression )).
                          enum:
                          - none
                          - cel
                          type: string
                        value:
                          description: Value has one object in each document.
                          type: string
                      required:
                      - value
                      type: object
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
              useServerSideApply:
                description: UseServerSideApply writes the objects by server-side
                  apply.
                type: boolean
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
            - generate
            type: object
          status:
            description: Status says whether the policy is in force, and what it has
              done.
            properties:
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
    - jsonPath: .status.resourcesGeneratedCount
      name: GENERATED
      type: integer
    - jsonPath: .status.rulesFailedCount
      name: ERRORS
      priority: 1
      type: integer
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: NamespacedGeneratingPolicy makes objects for its triggers, in
          its own namespace.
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
              evaluation:
                description: Evaluation says when the policy is evaluated, and what
                  becomes of its objects.
                properties:
                  admission:
                    description: Admission makes requests triggers. It is on by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  generateExisting:
                    description: GenerateExisting also generates for the triggers
                      that exist already. It is off by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  orphanDownstreamOnPolicyDelete:
                    description: OrphanDownstreamOnPolicyDelete leaves the objects
                      when the policy goes. It is off by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                  skipBackgroundRequests:
                    description: SkipBackgroundRequests ignores the requests that
                      Sluice makes itself. The default is true.
                    type: boolean
                  synchronize:
                    description: Synchronize keeps the objects as the policy renders
                      them. It is off by default.
                    properties:
                      enabled:
                        description: Enabled says whether the feature is on.
                        type: boolean
                    type: object
                type: object
              generate:
                description: Generate entries are evaluated in order.
                items:
                  description: Generation has either an expression or a template.
                  properties:
                    expression:
                      description: Expression calls generator.Apply.
                      type: string
                    template:
                      description: Template gives the objects as YAML.
                      properties:
                        interpolate:
                          description: Interpolate is none, the default, or cel to
                            evaluate each (( expression )).
                          enum:
                          - none
                          - cel
                          type: string
                        value:
                          description: Value has one object in each document.
                          type: string
                      required:
                      - value
                      type: object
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
              useServerSideApply:
                description: UseServerSideApply writes the objects by server-side
                  apply.
                type: boolean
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
            - generate
            type: object
          status:
            description: Status says whether the policy is in force, and what it has
              done.
            properties:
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
