---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: deletingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: DeletingPolicy
    listKind: DeletingPolicyList
    plural: deletingpolicies
    shortNames:
    - dpol
    singular: deletingpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .status.lastRun.endTime
      name: LAST RUN
      type: date
    - jsonPath: .status.lastRun.deletedCount
      name: DELETED
      type: integer
    - jsonPath: .status.lastRun.failedCount
      name: FAILED
      type: integer
    name: v1
    schema:
      openAPIV3Schema:
        description: DeletingPolicy deletes the objects that CEL expressions pick,
          on a schedule, anywhere in the cluster.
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
            description: Spec says what the policy deletes, and when.
            properties:
              conditions:
                description: Conditions must all hold for an object to be deleted.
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
              deletionPropagationPolicy:
                description: DeletionPropagationPolicy is sent with each delete. Without
                  it, the resource's own default holds.
                enum:
                - Foreground
                - Background
                - Orphan
                type: string
              matchConstraints:
                description: MatchConstraints select the objects to judge. Their operations
                  play no part.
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
              schedule:
                description: Schedule says when the policy runs, in cron format and
                  in UTC.
                type: string
              variables:
                description: Variables are evaluated for each object when they are
                  first read, and may read earlier ones.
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
            required:
            - schedule
            type: object
          status:
            description: Status says whether the policy is in force, and what its
              last run did.
            properties:
              conditionStatus:
                description: ConditionStatus holds the condition Ready, which is true
                  when the policy will run as scheduled.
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
              lastExecutionTime:
                description: LastExecutionTime is when the last run ended. The next
                  is due at the first scheduled time after it.
                format: date-time
                type: string
              lastRun:
                description: LastRun is what the last run did.
                properties:
                  deleted:
                    description: Deleted are the first 20 objects that were deleted.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  deletedCount:
                    description: DeletedCount is how many objects were deleted.
                    format: int64
                    type: integer
                  dryRun:
                    description: DryRun says that the run only reported what it would
                      delete.
                    type: boolean
                  endTime:
                    description: EndTime is when the run ended.
                    format: date-time
                    type: string
                  failed:
                    description: Failed are the first 20 failures.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  failedCount:
                    description: FailedCount is how many lists, judgements and deletes
                      failed.
                    format: int64
                    type: integer
                  startTime:
                    description: StartTime is when the run began.
                    format: date-time
                    type: string
                  wouldDelete:
                    description: WouldDelete are the first 20 objects that a dry run
                      would have deleted.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  wouldDeleteCount:
                    description: WouldDeleteCount is how many objects a dry run would
                      have deleted.
                    format: int64
                    type: integer
                required:
                - deletedCount
                - endTime
                - failedCount
                - startTime
                type: object
              nextExecutionTime:
                description: NextExecutionTime is when the next run is due. It is
                  absent if no time fits the schedule.
                format: date-time
                type: string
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
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .status.lastRun.endTime
      name: LAST RUN
      type: date
    - jsonPath: .status.lastRun.deletedCount
      name: DELETED
      type: integer
    - jsonPath: .status.lastRun.failedCount
      name: FAILED
      type: integer
    deprecated: true
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DeletingPolicy deletes the objects that CEL expressions pick,
          on a schedule, anywhere in the cluster.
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
            description: Spec says what the policy deletes, and when.
            properties:
              conditions:
                description: Conditions must all hold for an object to be deleted.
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
              deletionPropagationPolicy:
                description: DeletionPropagationPolicy is sent with each delete. Without
                  it, the resource's own default holds.
                enum:
                - Foreground
                - Background
                - Orphan
                type: string
              matchConstraints:
                description: MatchConstraints select the objects to judge. Their operations
                  play no part.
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
              schedule:
                description: Schedule says when the policy runs, in cron format and
                  in UTC.
                type: string
              variables:
                description: Variables are evaluated for each object when they are
                  first read, and may read earlier ones.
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
            required:
            - schedule
            type: object
          status:
            description: Status says whether the policy is in force, and what its
              last run did.
            properties:
              conditionStatus:
                description: ConditionStatus holds the condition Ready, which is true
                  when the policy will run as scheduled.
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
              lastExecutionTime:
                description: LastExecutionTime is when the last run ended. The next
                  is due at the first scheduled time after it.
                format: date-time
                type: string
              lastRun:
                description: LastRun is what the last run did.
                properties:
                  deleted:
                    description: Deleted are the first 20 objects that were deleted.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  deletedCount:
                    description: DeletedCount is how many objects were deleted.
                    format: int64
                    type: integer
                  dryRun:
                    description: DryRun says that the run only reported what it would
                      delete.
                    type: boolean
                  endTime:
                    description: EndTime is when the run ended.
                    format: date-time
                    type: string
                  failed:
                    description: Failed are the first 20 failures.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  failedCount:
                    description: FailedCount is how many lists, judgements and deletes
                      failed.
                    format: int64
                    type: integer
                  startTime:
                    description: StartTime is when the run began.
                    format: date-time
                    type: string
                  wouldDelete:
                    description: WouldDelete are the first 20 objects that a dry run
                      would have deleted.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  wouldDeleteCount:
                    description: WouldDeleteCount is how many objects a dry run would
                      have deleted.
                    format: int64
                    type: integer
                required:
                - deletedCount
                - endTime
                - failedCount
                - startTime
                type: object
              nextExecutionTime:
                description: NextExecutionTime is when the next run is due. It is
                  absent if no time fits the schedule.
                format: date-time
                type: string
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
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .status.lastRun.endTime
      name: LAST RUN
      type: date
    - jsonPath: .status.lastRun.deletedCount
      name: DELETED
      type: integer
    - jsonPath: .status.lastRun.failedCount
      name: FAILED
      type: integer
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: DeletingPolicy deletes the objects that CEL expressions pick,
          on a schedule, anywhere in the cluster.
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
            description: Spec says what the policy deletes, and when.
            properties:
              conditions:
                description: Conditions must all hold for an object to be deleted.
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
              deletionPropagationPolicy:
                description: DeletionPropagationPolicy is sent with each delete. Without
                  it, the resource's own default holds.
                enum:
                - Foreground
                - Background
                - Orphan
                type: string
              matchConstraints:
                description: MatchConstraints select the objects to judge. Their operations
                  play no part.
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
              schedule:
                description: Schedule says when the policy runs, in cron format and
                  in UTC.
                type: string
              variables:
                description: Variables are evaluated for each object when they are
                  first read, and may read earlier ones.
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
            required:
            - schedule
            type: object
          status:
            description: Status says whether the policy is in force, and what its
              last run did.
            properties:
              conditionStatus:
                description: ConditionStatus holds the condition Ready, which is true
                  when the policy will run as scheduled.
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
              lastExecutionTime:
                description: LastExecutionTime is when the last run ended. The next
                  is due at the first scheduled time after it.
                format: date-time
                type: string
              lastRun:
                description: LastRun is what the last run did.
                properties:
                  deleted:
                    description: Deleted are the first 20 objects that were deleted.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  deletedCount:
                    description: DeletedCount is how many objects were deleted.
                    format: int64
                    type: integer
                  dryRun:
                    description: DryRun says that the run only reported what it would
                      delete.
                    type: boolean
                  endTime:
                    description: EndTime is when the run ended.
                    format: date-time
                    type: string
                  failed:
                    description: Failed are the first 20 failures.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  failedCount:
                    description: FailedCount is how many lists, judgements and deletes
                      failed.
                    format: int64
                    type: integer
                  startTime:
                    description: StartTime is when the run began.
                    format: date-time
                    type: string
                  wouldDelete:
                    description: WouldDelete are the first 20 objects that a dry run
                      would have deleted.
                    items:
                      description: CleanupObject names an object of a run.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        message:
                          description: Message says why the object could not be listed,
                            judged or deleted.
                          type: string
                        name:
                          description: Name is empty if the objects of the kind could
                            not be listed.
                          type: string
                        namespace:
                          description: Namespace is empty for a cluster-wide object.
                          type: string
                      type: object
                    type: array
                  wouldDeleteCount:
                    description: WouldDeleteCount is how many objects a dry run would
                      have deleted.
                    format: int64
                    type: integer
                required:
                - deletedCount
                - endTime
                - failedCount
                - startTime
                type: object
              nextExecutionTime:
                description: NextExecutionTime is when the next run is due. It is
                  absent if no time fits the schedule.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
