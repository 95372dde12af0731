---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: clusterpolicies.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: ClusterPolicy
    listKind: ClusterPolicyList
    plural: clusterpolicies
    shortNames:
    - cpol
    singular: clusterpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.admission
      name: ADMISSION
      type: boolean
    - jsonPath: .spec.background
      name: BACKGROUND
      type: boolean
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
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
    - jsonPath: .status.resourcesMutatedCount
      name: MUTATED
      type: integer
    - jsonPath: .status.resourcesGeneratedCount
      name: GENERATED
      type: integer
    - jsonPath: .status.rulesFailedCount
      name: ERRORS
      priority: 1
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.failurePolicy
      name: FAILURE POLICY
      priority: 1
      type: string
    - jsonPath: .status.rulecount.validate
      name: VALIDATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.mutate
      name: MUTATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.generate
      name: GENERATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.verifyimages
      name: VERIFY IMAGES
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: ClusterPolicy is a set of rules for objects anywhere in the cluster.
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
            description: Spec holds the rules and how they are applied.
            properties:
              admission:
                default: true
                description: Admission says whether the policy judges admission requests.
                type: boolean
              applyRules:
                description: |-
                  ApplyRules set to One stops at the first rule that passes or fails. The default is
                  All.
                enum:
                - All
                - One
                type: string
              background:
                default: true
                description: Background says whether the policy judges stored objects.
                type: boolean
              emitWarning:
                default: false
                description: |-
                  EmitWarning returns Audit violations and applied mutations to the client as
                  warnings.
                type: boolean
              failurePolicy:
                description: FailurePolicy is the older form of webhookConfiguration.failurePolicy.
                enum:
                - Ignore
                - Fail
                type: string
              generateExisting:
                description: GenerateExisting applies to generate rules that do not
                  set their own.
                type: boolean
              generateExistingOnPolicyUpdate:
                description: |-
                  GenerateExistingOnPolicyUpdate is obsolete, and refused. Use
                  generate.generateExisting.
                type: boolean
              mutateExistingOnPolicyUpdate:
                description: MutateExistingOnPolicyUpdate applies to mutate rules
                  that do not set their own.
                type: boolean
              rules:
                description: Rules are evaluated in order.
                items:
                  description: |-
                    Rule picks requests or objects, and does exactly one of validate, mutate,
                    generate and verifyImages.
                  properties:
                    celPreconditions:
                      description: CELPreconditions must all be true, or a validate.cel
                        rule is skipped.
                      items:
                        description: MatchCondition represents a condition which must
                          by fulfilled for a request to be sent to a webhook.
                        properties:
                          expression:
                            description: expression represents the expression which
                              will be evaluated by CEL. Must evaluate to bool.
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
                    context:
                      description: Context declares variables, which are loaded when
                        first used.
                      items:
                        description: ContextEntry declares a variable. It has exactly
                          one source.
                        properties:
                          apiCall:
                            description: APICall gives the response of the API server
                              or of a service.
                            properties:
                              data:
                                description: Data is sent as one JSON object.
                                items:
                                  description: RequestData is one member of a request's
                                    body.
                                  properties:
                                    key:
                                      description: Key is the member's name.
                                      type: string
                                    value:
                                      description: Value is any JSON.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - key
                                  - value
                                  type: object
                                type: array
                              default:
                                description: Default is the value when the call fails.
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: JMESPath transforms the response.
                                type: string
                              method:
                                default: GET
                                description: Method is the HTTP method.
                                enum:
                                - GET
                                - POST
                                type: string
                              service:
                                description: Service is called instead of the API
                                  server.
                                properties:
                                  caBundle:
                                    description: CABundle holds the PEM certificates
                                      that vouch for the service.
                                    type: string
                                  headers:
                                    description: Headers are added to the request.
                                    items:
                                      description: HTTPHeader is one header of a request.
                                      properties:
                                        key:
                                          description: Key is the header's name.
                                          type: string
                                        value:
                                          description: Value is the header's value.
                                          type: string
                                      required:
                                      - key
                                      - value
                                      type: object
                                    type: array
                                  url:
                                    description: URL is the full address.
                                    type: string
                                required:
                                - url
                                type: object
                              urlPath:
                                description: URLPath is a path on the API server,
                                  with an optional query.
                                type: string
                            type: object
                          configMap:
                            description: ConfigMap gives a ConfigMap's data and metadata.
                            properties:
                              name:
                                description: Name is the ConfigMap's name.
                                type: string
                              namespace:
                                description: Namespace is the ConfigMap's namespace.
                                type: string
                            required:
                            - name
                            type: object
                          globalReference:
                            description: GlobalReference gives the data of a GlobalContextEntry.
                            properties:
                              jmesPath:
                                description: JMESPath transforms the data.
                                type: string
                              name:
                                description: Name is written entry or entry.projection.
                                type: string
                            required:
                            - name
                            type: object
                          imageRegistry:
                            description: ImageRegistry gives an image's manifest and
                              configuration.
                            properties:
                              imageRegistryCredentials:
                                description: ImageRegistryCredentials say how to log
                                  in.
                                properties:
                                  allowInsecureRegistry:
                                    description: AllowInsecureRegistry permits a registry
                                      without trusted TLS.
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
                              jmesPath:
                                description: JMESPath transforms the result.
                                type: string
                              reference:
                                description: Reference names the image.
                                type: string
                            required:
                            - reference
                            type: object
                          name:
                            description: Name is the variable's name.
                            type: string
                          variable:
                            description: Variable gives a literal or computed value.
                            properties:
                              default:
                                description: Default is the value when jmesPath fails
                                  or gives null.
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: JMESPath is evaluated against value if
                                  there is one, else against all variables.
                                type: string
                              value:
                                description: Value is any JSON.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        required:
                        - name
                        type: object
                      type: array
                    exclude:
                      description: Exclude takes away from what match picks.
                      properties:
                        all:
                          description: All holds when each of its filters does.
                          items:
                            description: ResourceFilter holds when each field that
                              it sets does.
                            properties:
                              clusterRoles:
                                description: ClusterRoles are ClusterRoles bound to
                                  the requester.
                                items:
                                  type: string
                                type: array
                              resources:
                                description: Resources describes the object and the
                                  operation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations must all be on the object.
                                    type: object
                                  kinds:
                                    description: Kinds are written [[group/]version/]kind[/subresource].
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the older form of names.
                                    type: string
                                  names:
                                    description: Names are object names.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: NamespaceSelector tests the labels
                                      of the object's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    description: Namespaces are namespace names.
                                    items:
                                      type: string
                                    type: array
                                  operations:
                                    description: Operations are the kinds of request.
                                    items:
                                      description: AdmissionOperation is the operation
                                        of an admission request.
                                      enum:
                                      - CREATE
                                      - CONNECT
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Selector tests the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              roles:
                                description: Roles are Roles bound to the requester,
                                  each written namespace:name.
                                items:
                                  type: string
                                type: array
                              subjects:
                                description: Subjects are users, groups and service
                                  accounts.
                                items:
                                  description: Subject contains a reference to the
                                    object or user identities a role binding applies
                                    to.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.
                                      type: string
                                    kind:
                                      description: Kind of object being referenced.
                                        Values defined by this API group are "User",
                                        "Group", and "ServiceAccount".
                                      type: string
                                    name:
                                      description: Name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: Namespace of the referenced object.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                            type: object
                          type: array
                        any:
                          description: Any holds when one of its filters does.
                          items:
                            description: ResourceFilter holds when each field that
                              it sets does.
                            properties:
                              clusterRoles:
                                description: ClusterRoles are ClusterRoles bound to
                                  the requester.
                                items:
                                  type: string
                                type: array
                              resources:
                                description: Resources describes the object and the
                                  operation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations must all be on the object.
                                    type: object
                                  kinds:
                                    description: Kinds are written [[group/]version/]kind[/subresource].
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the older form of names.
                                    type: string
                                  names:
                                    description: Names are object names.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: NamespaceSelector tests the labels
                                      of the object's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    description: Namespaces are namespace names.
                                    items:
                                      type: string
                                    type: array
                                  operations:
                                    description: Operations are the kinds of request.
                                    items:
                                      description: AdmissionOperation is the operation
                                        of an admission request.
                                      enum:
                                      - CREATE
                                      - CONNECT
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Selector tests the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              roles:
                                description: Roles are Roles bound to the requester,
                                  each written namespace:name.
                                items:
                                  type: string
                                type: array
                              subjects:
                                description: Subjects are users, groups and service
                                  accounts.
                                items:
                                  description: Subject contains a reference to the
                                    object or user identities a role binding applies
                                    to.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.
                                      type: string
                                    kind:
                                      description: Kind of object being referenced.
                                        Values defined by this API group are "User",
                                        "Group", and "ServiceAccount".
                                      type: string
                                    name:
                                      description: Name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: Namespace of the referenced object.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                            type: object
                          type: array
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources is the older form of a single filter
                            under any.
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              description: Annotations must all be on the object.
                              type: object
                            kinds:
                              description: Kinds are written [[group/]version/]kind[/subresource].
                              items:
                                type: string
                              type: array
                            name:
                              description: Name is the older form of names.
                              type: string
                            names:
                              description: Names are object names.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: NamespaceSelector tests the labels of the
                                object's namespace.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            namespaces:
                              description: Namespaces are namespace names.
                              items:
                                type: string
                              type: array
                            operations:
                              description: Operations are the kinds of request.
                              items:
                                description: AdmissionOperation is the operation of
                                  an admission request.
                                enum:
                                - CREATE
                                - CONNECT
                                - UPDATE
                                - DELETE
                                type: string
                              type: array
                            selector:
                              description: Selector tests the object's labels.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        roles:
                          description: Roles are Roles bound to the requester, each
                            written namespace:name.
                          items:
                            type: string
                          type: array
                        subjects:
                          description: Subjects are users, groups and service accounts.
                          items:
                            description: Subject contains a reference to the object
                              or user identities a role binding applies to.
                            properties:
                              apiGroup:
                                description: |-
                                  APIGroup holds the API group of the referenced subject.
                                  Defaults to "" for ServiceAccount subjects.
                                  Defaults to "rbac.authorization.k8s.
                                type: string
                              kind:
                                description: Kind of object being referenced. Values
                                  defined by this API group are "User", "Group", and
                                  "ServiceAccount".
                                type: string
                              name:
                                description: Name of the object being referenced.
                                type: string
                              namespace:
                                description: Namespace of the referenced object.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                            x-kubernetes-map-type: atomic
                          type: array
                      type: object
                    generate:
                      description: Generate creates other objects.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        clone:
                          description: Clone names an object to copy.
                          properties:
                            name:
                              description: Name is the source's name.
                              type: string
                            namespace:
                              description: Namespace is the source's namespace.
                              type: string
                          type: object
                        cloneList:
                          description: CloneList picks several objects to copy.
                          properties:
                            kinds:
                              description: Kinds are written [group/]version/kind.
                              items:
                                type: string
                              type: array
                            namespace:
                              description: Namespace is where the sources are.
                              type: string
                            selector:
                              description: Selector picks sources by label.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        data:
                          description: Data is the body of the generated object.
                          x-kubernetes-preserve-unknown-fields: true
                        foreach:
                          description: ForEach generates once for each element of
                            some lists.
                          items:
                            description: ForEachGeneration generates once for each
                              element of a list.
                            properties:
                              apiVersion:
                                description: APIVersion is the object's group and
                                  version.
                                type: string
                              clone:
                                description: Clone names an object to copy.
                                properties:
                                  name:
                                    description: Name is the source's name.
                                    type: string
                                  namespace:
                                    description: Namespace is the source's namespace.
                                    type: string
                                type: object
                              cloneList:
                                description: CloneList picks several objects to copy.
                                properties:
                                  kinds:
                                    description: Kinds are written [group/]version/kind.
                                    items:
                                      type: string
                                    type: array
                                  namespace:
                                    description: Namespace is where the sources are.
                                    type: string
                                  selector:
                                    description: Selector picks sources by label.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              context:
                                description: Context declares variables for each element.
                                items:
                                  description: ContextEntry declares a variable. It
                                    has exactly one source.
                                  properties:
                                    apiCall:
                                      description: APICall gives the response of the
                                        API server or of a service.
                                      properties:
                                        data:
                                          description: Data is sent as one JSON object.
                                          items:
                                            description: RequestData is one member
                                              of a request's body.
                                            properties:
                                              key:
                                                description: Key is the member's name.
                                                type: string
                                              value:
                                                description: Value is any JSON.
                                                x-kubernetes-preserve-unknown-fields: true
                                            required:
                                            - key
                                            - value
                                            type: object
                                          type: array
                                        default:
                                          description: Default is the value when the
                                            call fails.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath transforms the response.
                                          type: string
                                        method:
                                          default: GET
                                          description: Method is the HTTP method.
                                          enum:
                                          - GET
                                          - POST
                                          type: string
                                        service:
                                          description: Service is called instead of
                                            the API server.
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that vouch for the service.
                                              type: string
                                            headers:
                                              description: Headers are added to the
                                                request.
                                              items:
                                                description: HTTPHeader is one header
                                                  of a request.
                                                properties:
                                                  key:
                                                    description: Key is the header's
                                                      name.
                                                    type: string
                                                  value:
                                                    description: Value is the header's
                                                      value.
                                                    type: string
                                                required:
                                                - key
                                                - value
                                                type: object
                                              type: array
                                            url:
                                              description: URL is the full address.
                                              type: string
                                          required:
                                          - url
                                          type: object
                                        urlPath:
                                          description: URLPath is a path on the API
                                            server, with an optional query.
                                          type: string
                                      type: object
                                    configMap:
                                      description: ConfigMap gives a ConfigMap's data
                                        and metadata.
                                      properties:
                                        name:
                                          description: Name is the ConfigMap's name.
                                          type: string
                                        namespace:
                                          description: Namespace is the ConfigMap's
                                            namespace.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    globalReference:
                                      description: GlobalReference gives the data
                                        of a GlobalContextEntry.
                                      properties:
                                        jmesPath:
                                          description: JMESPath transforms the data.
                                          type: string
                                        name:
                                          description: Name is written entry or entry.projection.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    imageRegistry:
                                      description: ImageRegistry gives an image's
                                        manifest and configuration.
                                      properties:
                                        imageRegistryCredentials:
                                          description: ImageRegistryCredentials say
                                            how to log in.
                                          properties:
                                            allowInsecureRegistry:
                                              description: AllowInsecureRegistry permits
                                                a registry without trusted TLS.
                                              type: boolean
                                            providers:
                                              description: Providers are credential
                                                helpers.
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
                                              description: Secrets name image pull
                                                Secrets.
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        jmesPath:
                                          description: JMESPath transforms the result.
                                          type: string
                                        reference:
                                          description: Reference names the image.
                                          type: string
                                      required:
                                      - reference
                                      type: object
                                    name:
                                      description: Name is the variable's name.
                                      type: string
                                    variable:
                                      description: Variable gives a literal or computed
                                        value.
                                      properties:
                                        default:
                                          description: Default is the value when jmesPath
                                            fails or gives null.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath is evaluated against
                                            value if there is one, else against all
                                            variables.
                                          type: string
                                        value:
                                          description: Value is any JSON.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                              data:
                                description: Data is the body of the generated object.
                                x-kubernetes-preserve-unknown-fields: true
                              kind:
                                description: Kind is the object's kind.
                                type: string
                              list:
                                description: List is a JMESPath expression that gives
                                  the elements.
                                type: string
                              name:
                                description: Name is the object's name.
                                type: string
                              namespace:
                                description: Namespace is the object's namespace.
                                type: string
                              preconditions:
                                description: Preconditions must hold, or the element
                                  is passed over.
                                x-kubernetes-preserve-unknown-fields: true
                              uid:
                                description: UID is the object's UID.
                                type: string
                            type: object
                          type: array
                        generateExisting:
                          description: GenerateExisting also runs the rule for triggers
                            that are older than the policy.
                          type: boolean
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        name:
                          description: Name is the object's name.
                          type: string
                        namespace:
                          description: Namespace is the object's namespace.
                          type: string
                        orphanDownstreamOnPolicyDelete:
                          description: OrphanDownstreamOnPolicyDelete keeps generated
                            objects when the rule is removed.
                          type: boolean
                        synchronize:
                          description: Synchronize keeps generated objects in step
                            with their trigger, source and rule.
                          type: boolean
                        uid:
                          description: UID is the object's UID.
                          type: string
                      type: object
                    imageExtractors:
                      additionalProperties:
                        items:
                          description: ImageExtractor says where a kind keeps its
                            images.
                          properties:
                            jmesPath:
                              description: JMESPath transforms each image.
                              type: string
                            key:
                              description: Key is the field under path that tells
                                the images apart.
                              type: string
                            name:
                              description: Name is the group under which the images
                                are listed.
                              type: string
                            path:
                              description: Path leads to the images, with * for each
                                element of a list.
                              type: string
                            value:
                              description: Value is the field under path that holds
                                the image.
                              type: string
                          required:
                          - path
                          type: object
                        type: array
                      description: ImageExtractors say, by kind, where verifyImages
                        finds images.
                      type: object
                    match:
                      description: Match says what the rule applies to.
                      properties:
                        all:
                          description: All holds when each of its filters does.
                          items:
                            description: ResourceFilter holds when each field that
                              it sets does.
                            properties:
                              clusterRoles:
                                description: ClusterRoles are ClusterRoles bound to
                                  the requester.
                                items:
                                  type: string
                                type: array
                              resources:
                                description: Resources describes the object and the
                                  operation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations must all be on the object.
                                    type: object
                                  kinds:
                                    description: Kinds are written [[group/]version/]kind[/subresource].
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the older form of names.
                                    type: string
                                  names:
                                    description: Names are object names.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: NamespaceSelector tests the labels
                                      of the object's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    description: Namespaces are namespace names.
                                    items:
                                      type: string
                                    type: array
                                  operations:
                                    description: Operations are the kinds of request.
                                    items:
                                      description: AdmissionOperation is the operation
                                        of an admission request.
                                      enum:
                                      - CREATE
                                      - CONNECT
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Selector tests the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              roles:
                                description: Roles are Roles bound to the requester,
                                  each written namespace:name.
                                items:
                                  type: string
                                type: array
                              subjects:
                                description: Subjects are users, groups and service
                                  accounts.
                                items:
                                  description: Subject contains a reference to the
                                    object or user identities a role binding applies
                                    to.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.
                                      type: string
                                    kind:
                                      description: Kind of object being referenced.
                                        Values defined by this API group are "User",
                                        "Group", and "ServiceAccount".
                                      type: string
                                    name:
                                      description: Name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: Namespace of the referenced object.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                            type: object
                          type: array
                        any:
                          description: Any holds when one of its filters does.
                          items:
                            description: ResourceFilter holds when each field that
                              it sets does.
                            properties:
                              clusterRoles:
                                description: ClusterRoles are ClusterRoles bound to
                                  the requester.
                                items:
                                  type: string
                                type: array
                              resources:
                                description: Resources describes the object and the
                                  operation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations must all be on the object.
                                    type: object
                                  kinds:
                                    description: Kinds are written [[group/]version/]kind[/subresource].
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the older form of names.
                                    type: string
                                  names:
                                    description: Names are object names.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: NamespaceSelector tests the labels
                                      of the object's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    description: Namespaces are namespace names.
                                    items:
                                      type: string
                                    type: array
                                  operations:
                                    description: Operations are the kinds of request.
                                    items:
                                      description: AdmissionOperation is the operation
                                        of an admission request.
                                      enum:
                                      - CREATE
                                      - CONNECT
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Selector tests the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              roles:
                                description: Roles are Roles bound to the requester,
                                  each written namespace:name.
                                items:
                                  type: string
                                type: array
                              subjects:
                                description: Subjects are users, groups and service
                                  accounts.
                                items:
                                  description: Subject contains a reference to the
                                    object or user identities a role binding applies
                                    to.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.
                                      type: string
                                    kind:
                                      description: Kind of object being referenced.
                                        Values defined by this API group are "User",
                                        "Group", and "ServiceAccount".
                                      type: string
                                    name:
                                      description: Name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: Namespace of the referenced object.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                            type: object
                          type: array
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources is the older form of a single filter
                            under any.
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              description: Annotations must all be on the object.
                              type: object
                            kinds:
                              description: Kinds are written [[group/]version/]kind[/subresource].
                              items:
                                type: string
                              type: array
                            name:
                              description: Name is the older form of names.
                              type: string
                            names:
                              description: Names are object names.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: NamespaceSelector tests the labels of the
                                object's namespace.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            namespaces:
                              description: Namespaces are namespace names.
                              items:
                                type: string
                              type: array
                            operations:
                              description: Operations are the kinds of request.
                              items:
                                description: AdmissionOperation is the operation of
                                  an admission request.
                                enum:
                                - CREATE
                                - CONNECT
                                - UPDATE
                                - DELETE
                                type: string
                              type: array
                            selector:
                              description: Selector tests the object's labels.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        roles:
                          description: Roles are Roles bound to the requester, each
                            written namespace:name.
                          items:
                            type: string
                          type: array
                        subjects:
                          description: Subjects are users, groups and service accounts.
                          items:
                            description: Subject contains a reference to the object
                              or user identities a role binding applies to.
                            properties:
                              apiGroup:
                                description: |-
                                  APIGroup holds the API group of the referenced subject.
                                  Defaults to "" for ServiceAccount subjects.
                                  Defaults to "rbac.authorization.k8s.
                                type: string
                              kind:
                                description: Kind of object being referenced. Values
                                  defined by this API group are "User", "Group", and
                                  "ServiceAccount".
                                type: string
                              name:
                                description: Name of the object being referenced.
                                type: string
                              namespace:
                                description: Namespace of the referenced object.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                            x-kubernetes-map-type: atomic
                          type: array
                      type: object
                    mutate:
                      description: Mutate changes the request's object, or other objects.
                      properties:
                        foreach:
                          description: ForEach patches once for each element of some
                            lists.
                          items:
                            description: ForEachMutation patches the object once for
                              each element of a list.
                            properties:
                              context:
                                description: Context declares variables for each element.
                                items:
                                  description: ContextEntry declares a variable. It
                                    has exactly one source.
                                  properties:
                                    apiCall:
                                      description: APICall gives the response of the
                                        API server or of a service.
                                      properties:
                                        data:
                                          description: Data is sent as one JSON object.
                                          items:
                                            description: RequestData is one member
                                              of a request's body.
                                            properties:
                                              key:
                                                description: Key is the member's name.
                                                type: string
                                              value:
                                                description: Value is any JSON.
                                                x-kubernetes-preserve-unknown-fields: true
                                            required:
                                            - key
                                            - value
                                            type: object
                                          type: array
                                        default:
                                          description: Default is the value when the
                                            call fails.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath transforms the response.
                                          type: string
                                        method:
                                          default: GET
                                          description: Method is the HTTP method.
                                          enum:
                                          - GET
                                          - POST
                                          type: string
                                        service:
                                          description: Service is called instead of
                                            the API server.
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that vouch for the service.
                                              type: string
                                            headers:
                                              description: Headers are added to the
                                                request.
                                              items:
                                                description: HTTPHeader is one header
                                                  of a request.
                                                properties:
                                                  key:
                                                    description: Key is the header's
                                                      name.
                                                    type: string
                                                  value:
                                                    description: Value is the header's
                                                      value.
                                                    type: string
                                                required:
                                                - key
                                                - value
                                                type: object
                                              type: array
                                            url:
                                              description: URL is the full address.
                                              type: string
                                          required:
                                          - url
                                          type: object
                                        urlPath:
                                          description: URLPath is a path on the API
                                            server, with an optional query.
                                          type: string
                                      type: object
                                    configMap:
                                      description: ConfigMap gives a ConfigMap's data
                                        and metadata.
                                      properties:
                                        name:
                                          description: Name is the ConfigMap's name.
                                          type: string
                                        namespace:
                                          description: Namespace is the ConfigMap's
                                            namespace.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    globalReference:
                                      description: GlobalReference gives the data
                                        of a GlobalContextEntry.
                                      properties:
                                        jmesPath:
                                          description: JMESPath transforms the data.
                                          type: string
                                        name:
                                          description: Name is written entry or entry.projection.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    imageRegistry:
                                      description: ImageRegistry gives an image's
                                        manifest and configuration.
                                      properties:
                                        imageRegistryCredentials:
                                          description: ImageRegistryCredentials say
                                            how to log in.
                                          properties:
                                            allowInsecureRegistry:
                                              description: AllowInsecureRegistry permits
                                                a registry without trusted TLS.
                                              type: boolean
                                            providers:
                                              description: Providers are credential
                                                helpers.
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
                                              description: Secrets name image pull
                                                Secrets.
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        jmesPath:
                                          description: JMESPath transforms the result.
                                          type: string
                                        reference:
                                          description: Reference names the image.
                                          type: string
                                      required:
                                      - reference
                                      type: object
                                    name:
                                      description: Name is the variable's name.
                                      type: string
                                    variable:
                                      description: Variable gives a literal or computed
                                        value.
                                      properties:
                                        default:
                                          description: Default is the value when jmesPath
                                            fails or gives null.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath is evaluated against
                                            value if there is one, else against all
                                            variables.
                                          type: string
                                        value:
                                          description: Value is any JSON.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                              foreach:
                                description: ForEach is a nested list of loops like
                                  this one.
                                x-kubernetes-preserve-unknown-fields: true
                              list:
                                description: List is a JMESPath expression that gives
                                  the elements.
                                type: string
                              order:
                                description: Order is the direction in which the list
                                  is walked.
                                enum:
                                - Ascending
                                - Descending
                                type: string
                              patchStrategicMerge:
                                description: PatchStrategicMerge is merged into the
                                  whole object.
                                x-kubernetes-preserve-unknown-fields: true
                              patchesJson6902:
                                description: PatchesJSON6902 is a JSON Patch for the
                                  whole object.
                                type: string
                              preconditions:
                                description: Preconditions must hold, or the element
                                  is passed over.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          type: array
                        mutateExistingOnPolicyUpdate:
                          description: |-
                            MutateExistingOnPolicyUpdate also patches the targets when the policy is created or
                            changed.
                          type: boolean
                        patchStrategicMerge:
                          description: PatchStrategicMerge is merged into the object.
                          x-kubernetes-preserve-unknown-fields: true
                        patchesJson6902:
                          description: PatchesJSON6902 is a JSON Patch, written as
                            YAML or JSON.
                          type: string
                        targets:
                          description: Targets are stored objects to patch, after
                            the request, instead of its object.
                          items:
                            description: TargetResourceSpec picks stored objects to
                              patch.
                            properties:
                              apiVersion:
                                description: APIVersion is the object's group and
                                  version.
                                type: string
                              context:
                                description: Context declares variables for each target.
                                items:
                                  description: ContextEntry declares a variable. It
                                    has exactly one source.
                                  properties:
                                    apiCall:
                                      description: APICall gives the response of the
                                        API server or of a service.
                                      properties:
                                        data:
                                          description: Data is sent as one JSON object.
                                          items:
                                            description: RequestData is one member
                                              of a request's body.
                                            properties:
                                              key:
                                                description: Key is the member's name.
                                                type: string
                                              value:
                                                description: Value is any JSON.
                                                x-kubernetes-preserve-unknown-fields: true
                                            required:
                                            - key
                                            - value
                                            type: object
                                          type: array
                                        default:
                                          description: Default is the value when the
                                            call fails.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath transforms the response.
                                          type: string
                                        method:
                                          default: GET
                                          description: Method is the HTTP method.
                                          enum:
                                          - GET
                                          - POST
                                          type: string
                                        service:
                                          description: Service is called instead of
                                            the API server.
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that vouch for the service.
                                              type: string
                                            headers:
                                              description: Headers are added to the
                                                request.
                                              items:
                                                description: HTTPHeader is one header
                                                  of a request.
                                                properties:
                                                  key:
                                                    description: Key is the header's
                                                      name.
                                                    type: string
                                                  value:
                                                    description: Value is the header's
                                                      value.
                                                    type: string
                                                required:
                                                - key
                                                - value
                                                type: object
                                              type: array
                                            url:
                                              description: URL is the full address.
                                              type: string
                                          required:
                                          - url
                                          type: object
                                        urlPath:
                                          description: URLPath is a path on the API
                                            server, with an optional query.
                                          type: string
                                      type: object
                                    configMap:
                                      description: ConfigMap gives a ConfigMap's data
                                        and metadata.
                                      properties:
                                        name:
                                          description: Name is the ConfigMap's name.
                                          type: string
                                        namespace:
                                          description: Namespace is the ConfigMap's
                                            namespace.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    globalReference:
                                      description: GlobalReference gives the data
                                        of a GlobalContextEntry.
                                      properties:
                                        jmesPath:
                                          description: JMESPath transforms the data.
                                          type: string
                                        name:
                                          description: Name is written entry or entry.projection.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    imageRegistry:
                                      description: ImageRegistry gives an image's
                                        manifest and configuration.
                                      properties:
                                        imageRegistryCredentials:
                                          description: ImageRegistryCredentials say
                                            how to log in.
                                          properties:
                                            allowInsecureRegistry:
                                              description: AllowInsecureRegistry permits
                                                a registry without trusted TLS.
                                              type: boolean
                                            providers:
                                              description: Providers are credential
                                                helpers.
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
                                              description: Secrets name image pull
                                                Secrets.
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        jmesPath:
                                          description: JMESPath transforms the result.
                                          type: string
                                        reference:
                                          description: Reference names the image.
                                          type: string
                                      required:
                                      - reference
                                      type: object
                                    name:
                                      description: Name is the variable's name.
                                      type: string
                                    variable:
                                      description: Variable gives a literal or computed
                                        value.
                                      properties:
                                        default:
                                          description: Default is the value when jmesPath
                                            fails or gives null.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath is evaluated against
                                            value if there is one, else against all
                                            variables.
                                          type: string
                                        value:
                                          description: Value is any JSON.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                              kind:
                                description: Kind is the object's kind.
                                type: string
                              name:
                                description: Name is the object's name.
                                type: string
                              namespace:
                                description: Namespace is the object's namespace.
                                type: string
                              preconditions:
                                description: Preconditions must hold, or the target
                                  is skipped.
                                x-kubernetes-preserve-unknown-fields: true
                              selector:
                                description: Selector picks targets by label.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                    description: matchLabels is a map of {key,value}
                                      pairs.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                              uid:
                                description: UID is the object's UID.
                                type: string
                            type: object
                          type: array
                      type: object
                    name:
                      description: Name is unique within the policy.
                      maxLength: 63
                      type: string
                    preconditions:
                      description: 'Preconditions must hold, or the rule is skipped:
                        {any, all}, or a list meaning all.'
                      x-kubernetes-preserve-unknown-fields: true
                    reportProperties:
                      additionalProperties:
                        type: string
                      description: ReportProperties are copied to the rule's results
                        in reports.
                      type: object
                    skipBackgroundRequests:
                      default: true
                      description: |-
                        SkipBackgroundRequests keeps Sluice's own writes from triggering generate and
                        mutate-existing rules.
                      type: boolean
                    validate:
                      description: Validate checks the object.
                      properties:
                        allowExistingViolations:
                          default: true
                          description: AllowExistingViolations admits an update of
                            an object that already broke the rule.
                          type: boolean
                        anyPattern:
                          description: AnyPattern is a list of shapes, of which the
                            object must have one.
                          x-kubernetes-preserve-unknown-fields: true
                        assert:
                          description: Assert is obsolete, and has no effect.
                          x-kubernetes-preserve-unknown-fields: true
                        cel:
                          description: CEL checks the object as a ValidatingAdmissionPolicy
                            does.
                          properties:
                            auditAnnotations:
                              description: AuditAnnotations are for the request's
                                audit event.
                              items:
                                description: AuditAnnotation describes how to produce
                                  an audit annotation for an API request.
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
                            expressions:
                              description: Expressions must all be true.
                              items:
                                description: Validation specifies the CEL expression
                                  which is used to apply the validation.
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
                                    description: messageExpression declares a CEL
                                      expression that evaluates to the validation
                                      failure message that is returned when this rule
                                      fails.
                                    type: string
                                  reason:
                                    description: reason represents a machine-readable
                                      description of why this validation failed.
                                    type: string
                                required:
                                - expression
                                type: object
                              type: array
                            generate:
                              default: false
                              description: Generate asks for a ValidatingAdmissionPolicy
                                to be made from the rule.
                              type: boolean
                            paramKind:
                              description: ParamKind is the kind of the parameter
                                objects.
                              properties:
                                apiVersion:
                                  description: |-
                                    apiVersion is the API group version the resources belong to.
                                    In format of "group/version".
                                    Required.
                                  type: string
                                kind:
                                  description: |-
                                    kind is the API kind the resources belong to.
                                    Required.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            paramRef:
                              description: ParamRef picks the parameter objects.
                              properties:
                                name:
                                  description: |-
                                    name is the name of the resource being referenced.

                                    One of `name` or `selector` must be set, but `name` and `selector` are
                                    mutually exclusive properties.
                                  type: string
                                namespace:
                                  description: |-
                                    namespace is the namespace of the referenced resource. Allows limiting
                                    the search for params to a specific namespace.
                                  type: string
                                parameterNotFoundAction:
                                  description: |-
                                    parameterNotFoundAction controls the behavior of the binding when the resource
                                    exists, and name or selector is valid, but there are no parameters
                                    matched by...
                                  type: string
                                selector:
                                  description: |-
                                    selector can be used to match multiple param objects based on their labels.
                                    Supply selector: {} to match all resources of the ParamKind.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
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
                                      description: matchLabels is a map of {key,value}
                                        pairs.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            variables:
                              description: Variables are named expressions for the
                                others to use.
                              items:
                                description: Variable is the definition of a variable
                                  that is used for composition. A variable is defined
                                  as a named expression.
                                properties:
                                  expression:
                                    description: expression is the expression that
                                      will be evaluated as the value of the variable.
                                    type: string
                                  name:
                                    description: name is the name of the variable.
                                      The name must be a valid CEL identifier and
                                      unique among all variables.
                                    type: string
                                required:
                                - expression
                                - name
                                type: object
                                x-kubernetes-map-type: atomic
                              type: array
                          type: object
                        deny:
                          description: Deny fails the rule when its conditions hold.
                          properties:
                            conditions:
                              description: Conditions are {any, all}, or a list meaning
                                all.
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                        failureAction:
                          description: FailureAction says whether a violation denies
                            the request.
                          enum:
                          - Audit
                          - Enforce
                          type: string
                        failureActionOverrides:
                          description: FailureActionOverrides set the action by namespace.
                            The first that matches wins.
                          items:
                            description: ValidationFailureActionOverride sets the
                              failure action for some namespaces.
                            properties:
                              action:
                                description: Action is the failure action in those
                                  namespaces.
                                enum:
                                - audit
                                - enforce
                                - Audit
                                - Enforce
                                type: string
                              namespaceSelector:
                                description: NamespaceSelector picks namespaces by
                                  label.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                    description: matchLabels is a map of {key,value}
                                      pairs.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                              namespaces:
                                description: Namespaces are names, with * and ? as
                                  wildcards.
                                items:
                                  type: string
                                type: array
                            type: object
                          type: array
                        foreach:
                          description: ForEach checks each element of some lists.
                          items:
                            description: ForEachValidation checks each element of
                              a list, in exactly one way.
                            properties:
                              anyPattern:
                                description: AnyPattern is a list of shapes, of which
                                  the element must have one.
                                x-kubernetes-preserve-unknown-fields: true
                              context:
                                description: Context declares variables for each element.
                                items:
                                  description: ContextEntry declares a variable. It
                                    has exactly one source.
                                  properties:
                                    apiCall:
                                      description: APICall gives the response of the
                                        API server or of a service.
                                      properties:
                                        data:
                                          description: Data is sent as one JSON object.
                                          items:
                                            description: RequestData is one member
                                              of a request's body.
                                            properties:
                                              key:
                                                description: Key is the member's name.
                                                type: string
                                              value:
                                                description: Value is any JSON.
                                                x-kubernetes-preserve-unknown-fields: true
                                            required:
                                            - key
                                            - value
                                            type: object
                                          type: array
                                        default:
                                          description: Default is the value when the
                                            call fails.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath transforms the response.
                                          type: string
                                        method:
                                          default: GET
                                          description: Method is the HTTP method.
                                          enum:
                                          - GET
                                          - POST
                                          type: string
                                        service:
                                          description: Service is called instead of
                                            the API server.
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that vouch for the service.
                                              type: string
                                            headers:
                                              description: Headers are added to the
                                                request.
                                              items:
                                                description: HTTPHeader is one header
                                                  of a request.
                                                properties:
                                                  key:
                                                    description: Key is the header's
                                                      name.
                                                    type: string
                                                  value:
                                                    description: Value is the header's
                                                      value.
                                                    type: string
                                                required:
                                                - key
                                                - value
                                                type: object
                                              type: array
                                            url:
                                              description: URL is the full address.
                                              type: string
                                          required:
                                          - url
                                          type: object
                                        urlPath:
                                          description: URLPath is a path on the API
                                            server, with an optional query.
                                          type: string
                                      type: object
                                    configMap:
                                      description: ConfigMap gives a ConfigMap's data
                                        and metadata.
                                      properties:
                                        name:
                                          description: Name is the ConfigMap's name.
                                          type: string
                                        namespace:
                                          description: Namespace is the ConfigMap's
                                            namespace.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    globalReference:
                                      description: GlobalReference gives the data
                                        of a GlobalContextEntry.
                                      properties:
                                        jmesPath:
                                          description: JMESPath transforms the data.
                                          type: string
                                        name:
                                          description: Name is written entry or entry.projection.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    imageRegistry:
                                      description: ImageRegistry gives an image's
                                        manifest and configuration.
                                      properties:
                                        imageRegistryCredentials:
                                          description: ImageRegistryCredentials say
                                            how to log in.
                                          properties:
                                            allowInsecureRegistry:
                                              description: AllowInsecureRegistry permits
                                                a registry without trusted TLS.
                                              type: boolean
                                            providers:
                                              description: Providers are credential
                                                helpers.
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
                                              description: Secrets name image pull
                                                Secrets.
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        jmesPath:
                                          description: JMESPath transforms the result.
                                          type: string
                                        reference:
                                          description: Reference names the image.
                                          type: string
                                      required:
                                      - reference
                                      type: object
                                    name:
                                      description: Name is the variable's name.
                                      type: string
                                    variable:
                                      description: Variable gives a literal or computed
                                        value.
                                      properties:
                                        default:
                                          description: Default is the value when jmesPath
                                            fails or gives null.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath is evaluated against
                                            value if there is one, else against all
                                            variables.
                                          type: string
                                        value:
                                          description: Value is any JSON.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                              deny:
                                description: Deny fails the rule when its conditions
                                  hold.
                                properties:
                                  conditions:
                                    description: Conditions are {any, all}, or a list
                                      meaning all.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              elementScope:
                                description: |-
                                  ElementScope says whether patterns apply to the element. By default they do if it is
                                  a map.
                                type: boolean
                              foreach:
                                description: ForEach is a nested list of loops like
                                  this one.
                                x-kubernetes-preserve-unknown-fields: true
                              list:
                                description: List is a JMESPath expression that gives
                                  the elements.
                                type: string
                              pattern:
                                description: Pattern is a shape that the element must
                                  have.
                                x-kubernetes-preserve-unknown-fields: true
                              preconditions:
                                description: Preconditions must hold, or the element
                                  is passed over.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          type: array
                        manifests:
                          description: Manifests checks the object's signature.
                          properties:
                            annotationDomain:
                              description: AnnotationDomain prefixes the annotations
                                that hold the signature.
                              type: string
                            attestors:
                              description: Attestors must have signed the object.
                              items:
                                description: AttestorSet is a group of signers.
                                properties:
                                  count:
                                    description: Count is how many entries must have
                                      signed. The default is all.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  entries:
                                    description: Entries are the signers.
                                    items:
                                      description: Attestor is one signer, or a nested
                                        set.
                                      properties:
                                        annotations:
                                          additionalProperties:
                                            type: string
                                          description: Annotations must be in the
                                            signature.
                                          type: object
                                        attestor:
                                          description: Attestor is a nested set of
                                            signers.
                                          x-kubernetes-preserve-unknown-fields: true
                                        certificates:
                                          description: Certificates identify the signer
                                            by certificate.
                                          properties:
                                            cert:
                                              description: Certificate is the signer's,
                                                in PEM.
                                              type: string
                                            certChain:
                                              description: CertificateChain vouches
                                                for the signer, in PEM.
                                              type: string
                                            ctlog:
                                              description: CTLog is the log of certificates.
                                              properties:
                                                ignoreSCT:
                                                  description: IgnoreSCT leaves the
                                                    certificate's timestamp unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                tsaCertChain:
                                                  description: TSACertChain vouches
                                                    for the timestamp authority, in
                                                    PEM.
                                                  type: string
                                              type: object
                                            rekor:
                                              description: Rekor is the log of signatures.
                                              properties:
                                                ignoreTlog:
                                                  description: IgnoreTlog leaves the
                                                    log unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                url:
                                                  description: URL is the log's address.
                                                  type: string
                                              type: object
                                          type: object
                                        keyless:
                                          description: Keyless identifies the signer
                                            by OIDC identity.
                                          properties:
                                            additionalExtensions:
                                              additionalProperties:
                                                type: string
                                              description: AdditionalExtensions must
                                                be in the signer's certificate.
                                              type: object
                                            ctlog:
                                              description: CTLog is the log of certificates.
                                              properties:
                                                ignoreSCT:
                                                  description: IgnoreSCT leaves the
                                                    certificate's timestamp unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                tsaCertChain:
                                                  description: TSACertChain vouches
                                                    for the timestamp authority, in
                                                    PEM.
                                                  type: string
                                              type: object
                                            issuer:
                                              description: Issuer is the identity's
                                                issuer.
                                              type: string
                                            issuerRegExp:
                                              description: IssuerRegExp matches the
                                                issuer.
                                              type: string
                                            rekor:
                                              description: Rekor is the log of signatures.
                                              properties:
                                                ignoreTlog:
                                                  description: IgnoreTlog leaves the
                                                    log unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                url:
                                                  description: URL is the log's address.
                                                  type: string
                                              type: object
                                            roots:
                                              description: Roots are the trusted PEM
                                                certificates.
                                              type: string
                                            subject:
                                              description: Subject is the identity.
                                              type: string
                                            subjectRegExp:
                                              description: SubjectRegExp matches the
                                                identity.
                                              type: string
                                          type: object
                                        keys:
                                          description: Keys identify the signer by
                                            public key.
                                          properties:
                                            ctlog:
                                              description: CTLog is the log of certificates.
                                              properties:
                                                ignoreSCT:
                                                  description: IgnoreSCT leaves the
                                                    certificate's timestamp unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                tsaCertChain:
                                                  description: TSACertChain vouches
                                                    for the timestamp authority, in
                                                    PEM.
                                                  type: string
                                              type: object
                                            kms:
                                              description: KMS is the URI of a key
                                                in a key management service.
                                              type: string
                                            publicKeys:
                                              description: PublicKeys are PEM keys.
                                              type: string
                                            rekor:
                                              description: Rekor is the log of signatures.
                                              properties:
                                                ignoreTlog:
                                                  description: IgnoreTlog leaves the
                                                    log unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                url:
                                                  description: URL is the log's address.
                                                  type: string
                                              type: object
                                            secret:
                                              description: Secret holds the key.
                                              properties:
                                                name:
                                                  description: Name is the Secret's
                                                    name.
                                                  type: string
                                                namespace:
                                                  description: Namespace is the Secret's
                                                    namespace.
                                                  type: string
                                              required:
                                              - name
                                              - namespace
                                              type: object
                                            signatureAlgorithm:
                                              default: sha256
                                              description: SignatureAlgorithm is the
                                                older form of the attestor's.
                                              type: string
                                          type: object
                                        repository:
                                          description: Repository holds this signer's
                                            signatures.
                                          type: string
                                        signatureAlgorithm:
                                          default: sha256
                                          description: SignatureAlgorithm is the signature's
                                            hash function.
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              type: array
                            dryRun:
                              description: DryRun compares with what the API server
                                would store.
                              properties:
                                enable:
                                  description: Enable turns the dry run on.
                                  type: boolean
                                namespace:
                                  description: Namespace is where it takes place.
                                  type: string
                              type: object
                            ignoreFields:
                              description: IgnoreFields may differ from what was signed.
                              items:
                                description: ObjectFieldBinding names fields of some
                                  objects.
                                properties:
                                  fields:
                                    description: Fields are paths within them.
                                    items:
                                      type: string
                                    type: array
                                  objects:
                                    description: Objects pick the objects.
                                    items:
                                      description: ObjectReference picks objects.
                                      properties:
                                        group:
                                          description: Group is their API group.
                                          type: string
                                        kind:
                                          description: Kind is their kind.
                                          type: string
                                        name:
                                          description: Name is their name.
                                          type: string
                                        namespace:
                                          description: Namespace is their namespace.
                                          type: string
                                        version:
                                          description: Version is their API version.
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              type: array
                            repository:
                              description: Repository holds the signed bundle.
                              type: string
                          type: object
                        message:
                          description: Message explains a violation.
                          type: string
                        pattern:
                          description: Pattern is a shape that the object must have.
                          x-kubernetes-preserve-unknown-fields: true
                        podSecurity:
                          description: PodSecurity applies the Pod Security Standards.
                          properties:
                            exclude:
                              description: Exclude lists the findings to overlook.
                              items:
                                description: PodSecurityStandard picks findings of
                                  one Pod Security control.
                                properties:
                                  controlName:
                                    description: ControlName is the control's name
                                      in the Pod Security Standards.
                                    enum:
                                    - HostProcess
                                    - Host Namespaces
                                    - Privileged Containers
                                    - Capabilities
                                    - HostPath Volumes
                                    - Host Ports
                                    - AppArmor
                                    - SELinux
                                    - /proc Mount Type
                                    - Seccomp
                                    - Sysctls
                                    - Volume Types
                                    - Privilege Escalation
                                    - Running as Non-root
                                    - Running as Non-root user
                                    type: string
                                  images:
                                    description: Images pick containers. Without them,
                                      the Pod's own fields are meant.
                                    items:
                                      type: string
                                    type: array
                                  restrictedField:
                                    description: RestrictedField picks the findings
                                      on one field.
                                    type: string
                                  values:
                                    description: Values are those that restrictedField
                                      may have.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - controlName
                                type: object
                              type: array
                            level:
                              description: Level is the standard to meet.
                              enum:
                              - privileged
                              - baseline
                              - restricted
                              type: string
                            version:
                              description: Version is latest (the default), or a Kubernetes
                                release such as v1.32.
                              pattern: ^(latest|v1\.[0-9]+)$
                              type: string
                          type: object
                      type: object
                    verifyImages:
                      description: VerifyImages checks image signatures and attestations.
                      items:
                        description: ImageVerification checks the signatures and attestations
                          of images.
                        properties:
                          additionalExtensions:
                            additionalProperties:
                              type: string
                            description: |-
                              AdditionalExtensions is the older form of an attestor's
                              keyless.additionalExtensions.
                            type: object
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations is the older form of an attestor's
                              annotations.
                            type: object
                          attestations:
                            description: Attestations must be attached to the image.
                            items:
                              description: Attestation is a signed statement about
                                an image.
                              properties:
                                attestors:
                                  description: Attestors must have signed the statement.
                                  items:
                                    description: AttestorSet is a group of signers.
                                    properties:
                                      count:
                                        description: Count is how many entries must
                                          have signed. The default is all.
                                        format: int32
                                        minimum: 1
                                        type: integer
                                      entries:
                                        description: Entries are the signers.
                                        items:
                                          description: Attestor is one signer, or
                                            a nested set.
                                          properties:
                                            annotations:
                                              additionalProperties:
                                                type: string
                                              description: Annotations must be in
                                                the signature.
                                              type: object
                                            attestor:
                                              description: Attestor is a nested set
                                                of signers.
                                              x-kubernetes-preserve-unknown-fields: true
                                            certificates:
                                              description: Certificates identify the
                                                signer by certificate.
                                              properties:
                                                cert:
                                                  description: Certificate is the
                                                    signer's, in PEM.
                                                  type: string
                                                certChain:
                                                  description: CertificateChain vouches
                                                    for the signer, in PEM.
                                                  type: string
                                                ctlog:
                                                  description: CTLog is the log of
                                                    certificates.
                                                  properties:
                                                    ignoreSCT:
                                                      description: IgnoreSCT leaves
                                                        the certificate's timestamp
                                                        unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    tsaCertChain:
                                                      description: TSACertChain vouches
                                                        for the timestamp authority,
                                                        in PEM.
                                                      type: string
                                                  type: object
                                                rekor:
                                                  description: Rekor is the log of
                                                    signatures.
                                                  properties:
                                                    ignoreTlog:
                                                      description: IgnoreTlog leaves
                                                        the log unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    url:
                                                      description: URL is the log's
                                                        address.
                                                      type: string
                                                  type: object
                                              type: object
                                            keyless:
                                              description: Keyless identifies the
                                                signer by OIDC identity.
                                              properties:
                                                additionalExtensions:
                                                  additionalProperties:
                                                    type: string
                                                  description: AdditionalExtensions
                                                    must be in the signer's certificate.
                                                  type: object
                                                ctlog:
                                                  description: CTLog is the log of
                                                    certificates.
                                                  properties:
                                                    ignoreSCT:
                                                      description: IgnoreSCT leaves
                                                        the certificate's timestamp
                                                        unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    tsaCertChain:
                                                      description: TSACertChain vouches
                                                        for the timestamp authority,
                                                        in PEM.
                                                      type: string
                                                  type: object
                                                issuer:
                                                  description: Issuer is the identity's
                                                    issuer.
                                                  type: string
                                                issuerRegExp:
                                                  description: IssuerRegExp matches
                                                    the issuer.
                                                  type: string
                                                rekor:
                                                  description: Rekor is the log of
                                                    signatures.
                                                  properties:
                                                    ignoreTlog:
                                                      description: IgnoreTlog leaves
                                                        the log unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    url:
                                                      description: URL is the log's
                                                        address.
                                                      type: string
                                                  type: object
                                                roots:
                                                  description: Roots are the trusted
                                                    PEM certificates.
                                                  type: string
                                                subject:
                                                  description: Subject is the identity.
                                                  type: string
                                                subjectRegExp:
                                                  description: SubjectRegExp matches
                                                    the identity.
                                                  type: string
                                              type: object
                                            keys:
                                              description: Keys identify the signer
                                                by public key.
                                              properties:
                                                ctlog:
                                                  description: CTLog is the log of
                                                    certificates.
                                                  properties:
                                                    ignoreSCT:
                                                      description: IgnoreSCT leaves
                                                        the certificate's timestamp
                                                        unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    tsaCertChain:
                                                      description: TSACertChain vouches
                                                        for the timestamp authority,
                                                        in PEM.
                                                      type: string
                                                  type: object
                                                kms:
                                                  description: KMS is the URI of a
                                                    key in a key management service.
                                                  type: string
                                                publicKeys:
                                                  description: PublicKeys are PEM
                                                    keys.
                                                  type: string
                                                rekor:
                                                  description: Rekor is the log of
                                                    signatures.
                                                  properties:
                                                    ignoreTlog:
                                                      description: IgnoreTlog leaves
                                                        the log unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    url:
                                                      description: URL is the log's
                                                        address.
                                                      type: string
                                                  type: object
                                                secret:
                                                  description: Secret holds the key.
                                                  properties:
                                                    name:
                                                      description: Name is the Secret's
                                                        name.
                                                      type: string
                                                    namespace:
                                                      description: Namespace is the
                                                        Secret's namespace.
                                                      type: string
                                                  required:
                                                  - name
                                                  - namespace
                                                  type: object
                                                signatureAlgorithm:
                                                  default: sha256
                                                  description: SignatureAlgorithm
                                                    is the older form of the attestor's.
                                                  type: string
                                              type: object
                                            repository:
                                              description: Repository holds this signer's
                                                signatures.
                                              type: string
                                            signatureAlgorithm:
                                              default: sha256
                                              description: SignatureAlgorithm is the
                                                signature's hash function.
                                              type: string
                                          type: object
                                        type: array
                                    type: object
                                  type: array
                                conditions:
                                  description: Conditions are a list of {any, all}
                                    blocks that the statement must meet.
                                  x-kubernetes-preserve-unknown-fields: true
                                name:
                                  description: Name is the variable that holds the
                                    statement.
                                  type: string
                                predicateType:
                                  description: PredicateType is the older form of
                                    type.
                                  type: string
                                type:
                                  description: Type is the statement's type.
                                  type: string
                              type: object
                            type: array
                          attestors:
                            description: Attestors must have signed the image.
                            items:
                              description: AttestorSet is a group of signers.
                              properties:
                                count:
                                  description: Count is how many entries must have
                                    signed. The default is all.
                                  format: int32
                                  minimum: 1
                                  type: integer
                                entries:
                                  description: Entries are the signers.
                                  items:
                                    description: Attestor is one signer, or a nested
                                      set.
                                    properties:
                                      annotations:
                                        additionalProperties:
                                          type: string
                                        description: Annotations must be in the signature.
                                        type: object
                                      attestor:
                                        description: Attestor is a nested set of signers.
                                        x-kubernetes-preserve-unknown-fields: true
                                      certificates:
                                        description: Certificates identify the signer
                                          by certificate.
                                        properties:
                                          cert:
                                            description: Certificate is the signer's,
                                              in PEM.
                                            type: string
                                          certChain:
                                            description: CertificateChain vouches
                                              for the signer, in PEM.
                                            type: string
                                          ctlog:
                                            description: CTLog is the log of certificates.
                                            properties:
                                              ignoreSCT:
                                                description: IgnoreSCT leaves the
                                                  certificate's timestamp unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              tsaCertChain:
                                                description: TSACertChain vouches
                                                  for the timestamp authority, in
                                                  PEM.
                                                type: string
                                            type: object
                                          rekor:
                                            description: Rekor is the log of signatures.
                                            properties:
                                              ignoreTlog:
                                                description: IgnoreTlog leaves the
                                                  log unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              url:
                                                description: URL is the log's address.
                                                type: string
                                            type: object
                                        type: object
                                      keyless:
                                        description: Keyless identifies the signer
                                          by OIDC identity.
                                        properties:
                                          additionalExtensions:
                                            additionalProperties:
                                              type: string
                                            description: AdditionalExtensions must
                                              be in the signer's certificate.
                                            type: object
                                          ctlog:
                                            description: CTLog is the log of certificates.
                                            properties:
                                              ignoreSCT:
                                                description: IgnoreSCT leaves the
                                                  certificate's timestamp unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              tsaCertChain:
                                                description: TSACertChain vouches
                                                  for the timestamp authority, in
                                                  PEM.
                                                type: string
                                            type: object
                                          issuer:
                                            description: Issuer is the identity's
                                              issuer.
                                            type: string
                                          issuerRegExp:
                                            description: IssuerRegExp matches the
                                              issuer.
                                            type: string
                                          rekor:
                                            description: Rekor is the log of signatures.
                                            properties:
                                              ignoreTlog:
                                                description: IgnoreTlog leaves the
                                                  log unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              url:
                                                description: URL is the log's address.
                                                type: string
                                            type: object
                                          roots:
                                            description: Roots are the trusted PEM
                                              certificates.
                                            type: string
                                          subject:
                                            description: Subject is the identity.
                                            type: string
                                          subjectRegExp:
                                            description: SubjectRegExp matches the
                                              identity.
                                            type: string
                                        type: object
                                      keys:
                                        description: Keys identify the signer by public
                                          key.
                                        properties:
                                          ctlog:
                                            description: CTLog is the log of certificates.
                                            properties:
                                              ignoreSCT:
                                                description: IgnoreSCT leaves the
                                                  certificate's timestamp unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              tsaCertChain:
                                                description: TSACertChain vouches
                                                  for the timestamp authority, in
                                                  PEM.
                                                type: string
                                            type: object
                                          kms:
                                            description: KMS is the URI of a key in
                                              a key management service.
                                            type: string
                                          publicKeys:
                                            description: PublicKeys are PEM keys.
                                            type: string
                                          rekor:
                                            description: Rekor is the log of signatures.
                                            properties:
                                              ignoreTlog:
                                                description: IgnoreTlog leaves the
                                                  log unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              url:
                                                description: URL is the log's address.
                                                type: string
                                            type: object
                                          secret:
                                            description: Secret holds the key.
                                            properties:
                                              name:
                                                description: Name is the Secret's
                                                  name.
                                                type: string
                                              namespace:
                                                description: Namespace is the Secret's
                                                  namespace.
                                                type: string
                                            required:
                                            - name
                                            - namespace
                                            type: object
                                          signatureAlgorithm:
                                            default: sha256
                                            description: SignatureAlgorithm is the
                                              older form of the attestor's.
                                            type: string
                                        type: object
                                      repository:
                                        description: Repository holds this signer's
                                          signatures.
                                        type: string
                                      signatureAlgorithm:
                                        default: sha256
                                        description: SignatureAlgorithm is the signature's
                                          hash function.
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            type: array
                          cosignOCI11:
                            description: CosignOCI11 finds signatures as OCI 1.1 referrers.
                            type: boolean
                          failureAction:
                            description: FailureAction says whether a violation denies
                              the request.
                            enum:
                            - Audit
                            - Enforce
                            type: string
                          image:
                            description: Image is the older form of imageReferences.
                            type: string
                          imageReferences:
                            description: ImageReferences pick the images to check.
                            items:
                              type: string
                            type: array
                          imageRegistryCredentials:
                            description: ImageRegistryCredentials say how to log in.
                            properties:
                              allowInsecureRegistry:
                                description: AllowInsecureRegistry permits a registry
                                  without trusted TLS.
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
                          issuer:
                            description: Issuer is the older form of an attestor's
                              keyless.issuer.
                            type: string
                          key:
                            description: Key is the older form of an attestor's keys.publicKeys.
                            type: string
                          mutateDigest:
                            default: true
                            description: MutateDigest pins the image to its digest.
                            type: boolean
                          repository:
                            description: Repository holds the signatures, if the image's
                              own does not.
                            type: string
                          required:
                            default: true
                            description: Required demands that each picked image was
                              verified.
                            type: boolean
                          roots:
                            description: Roots is the older form of an attestor's
                              keyless.roots.
                            type: string
                          skipImageReferences:
                            description: SkipImageReferences pick images to leave
                              out.
                            items:
                              type: string
                            type: array
                          subject:
                            description: Subject is the older form of an attestor's
                              keyless.subject.
                            type: string
                          type:
                            description: Type is the signature format.
                            enum:
                            - Cosign
                            - SigstoreBundle
                            - Notary
                            type: string
                          useCache:
                            default: true
                            description: UseCache reuses earlier verifications.
                            type: boolean
                          validate:
                            description: Validate tests several attestations together.
                            properties:
                              deny:
                                description: Deny fails the rule when its conditions
                                  hold.
                                properties:
                                  conditions:
                                    description: Conditions are {any, all}, or a list
                                      meaning all.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              message:
                                description: Message explains a violation.
                                type: string
                            type: object
                          verifyDigest:
                            default: true
                            description: VerifyDigest requires a digest.
                            type: boolean
                        type: object
                      type: array
                  required:
                  - match
                  - name
                  type: object
                type: array
              schemaValidation:
                description: SchemaValidation is obsolete, and has no effect.
                type: boolean
              useServerSideApply:
                description: UseServerSideApply makes generate rules write with server-side
                  apply.
                type: boolean
              validationFailureAction:
                default: Audit
                description: ValidationFailureAction applies to validate rules that
                  have no failureAction.
                enum:
                - audit
                - enforce
                - Audit
                - Enforce
                type: string
              validationFailureActionOverrides:
                description: |-
                  ValidationFailureActionOverrides is the older form of
                  validate.failureActionOverrides.
                items:
                  description: ValidationFailureActionOverride sets the failure action
                    for some namespaces.
                  properties:
                    action:
                      description: Action is the failure action in those namespaces.
                      enum:
                      - audit
                      - enforce
                      - Audit
                      - Enforce
                      type: string
                    namespaceSelector:
                      description: NamespaceSelector picks namespaces by label.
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
                    namespaces:
                      description: Namespaces are names, with * and ? as wildcards.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              webhookConfiguration:
                description: WebhookConfiguration tunes the webhook that serves the
                  policy.
                properties:
                  failurePolicy:
                    description: FailurePolicy says whether an error refuses the request.
                      The default is Fail.
                    enum:
                    - Ignore
                    - Fail
                    type: string
                  matchConditions:
                    description: MatchConditions are CEL expressions that must all
                      be true for the policy to apply.
                    items:
                      description: MatchCondition represents a condition which must
                        by fulfilled for a request to be sent to a webhook.
                      properties:
                        expression:
                          description: expression represents the expression which
                            will be evaluated by CEL. Must evaluate to bool.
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
                  timeoutSeconds:
                    description: TimeoutSeconds is how long the API server waits,
                      from 1 to 30. The default is 10.
                    format: int32
                    type: integer
                type: object
              webhookTimeoutSeconds:
                description: WebhookTimeoutSeconds is the older form of webhookConfiguration.timeoutSeconds.
                format: int32
                type: integer
            type: object
          status:
            description: Status says whether the policy is in force, and what it has
              done.
            properties:
              autogen:
                description: Autogen holds the rules derived for Pod controllers.
                properties:
                  rules:
                    description: Rules are the derived rules, in full.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              averageExecutionTime:
                description: AverageExecutionTime is the mean time of an evaluation,
                  such as 12.5µs.
                type: string
              conditions:
                description: |-
                  Conditions hold Ready, which is true when a request sent now is judged by the
                  policy.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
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
                      description: status of the condition, one of True, False, Unknown.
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
              ready:
                description: Ready is obsolete. See conditions.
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
                description: RuleStatus has the counts of each rule that has been
                  evaluated.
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
              rulecount:
                description: RuleCount counts the written rules by type.
                properties:
                  generate:
                    description: Generate is the number of generate rules.
                    type: integer
                  mutate:
                    description: Mutate is the number of mutate rules, with or without
                      targets.
                    type: integer
                  validate:
                    description: Validate is the number of validate rules.
                    type: integer
                  verifyimages:
                    description: VerifyImages is the number of verifyImages rules.
                    type: integer
                required:
                - generate
                - mutate
                - validate
                - verifyimages
                type: object
              rulesAppliedCount:
                description: RulesAppliedCount is how often a rule passed, or did
                  its work.
                format: int64
                type: integer
              rulesFailedCount:
                description: RulesFailedCount is how often a rule ended in an error.
                format: int64
                type: integer
              validatingadmissionpolicy:
                description: ValidatingAdmissionPolicy says whether one was made from
                  the policy.
                properties:
                  generated:
                    description: Generated is true if one was made.
                    type: boolean
                  message:
                    description: Message says why not.
                    type: string
                required:
                - generated
                - message
                type: object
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
  - additionalPrinterColumns:
    - jsonPath: .spec.admission
      name: ADMISSION
      type: boolean
    - jsonPath: .spec.background
      name: BACKGROUND
      type: boolean
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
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
    - jsonPath: .status.resourcesMutatedCount
      name: MUTATED
      type: integer
    - jsonPath: .status.resourcesGeneratedCount
      name: GENERATED
      type: integer
    - jsonPath: .status.rulesFailedCount
      name: ERRORS
      priority: 1
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.failurePolicy
      name: FAILURE POLICY
      priority: 1
      type: string
    - jsonPath: .status.rulecount.validate
      name: VALIDATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.mutate
      name: MUTATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.generate
      name: GENERATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.verifyimages
      name: VERIFY IMAGES
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    name: v2beta1
    schema:
      openAPIV3Schema:
        description: ClusterPolicy is a set of rules for objects anywhere in the cluster.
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
            description: Spec holds the rules and how they are applied.
            properties:
              admission:
                default: true
                description: Admission says whether the policy judges admission requests.
                type: boolean
              applyRules:
                description: |-
                  ApplyRules set to One stops at the first rule that passes or fails. The default is
                  All.
                enum:
                - All
                - One
                type: string
              background:
                default: true
                description: Background says whether the policy judges stored objects.
                type: boolean
              emitWarning:
                default: false
                description: |-
                  EmitWarning returns Audit violations and applied mutations to the client as
                  warnings.
                type: boolean
              failurePolicy:
                description: FailurePolicy is the older form of webhookConfiguration.failurePolicy.
                enum:
                - Ignore
                - Fail
                type: string
              generateExisting:
                description: GenerateExisting applies to generate rules that do not
                  set their own.
                type: boolean
              generateExistingOnPolicyUpdate:
                description: |-
                  GenerateExistingOnPolicyUpdate is obsolete, and refused. Use
                  generate.generateExisting.
                type: boolean
              mutateExistingOnPolicyUpdate:
                description: MutateExistingOnPolicyUpdate applies to mutate rules
                  that do not set their own.
                type: boolean
              rules:
                description: Rules are evaluated in order.
                items:
                  description: |-
                    Rule picks requests or objects, and does exactly one of validate, mutate,
                    generate and verifyImages.
                  properties:
                    celPreconditions:
                      description: CELPreconditions must all be true, or a validate.cel
                        rule is skipped.
                      items:
                        description: MatchCondition represents a condition which must
                          by fulfilled for a request to be sent to a webhook.
                        properties:
                          expression:
                            description: expression represents the expression which
                              will be evaluated by CEL. Must evaluate to bool.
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
                    context:
                      description: Context declares variables, which are loaded when
                        first used.
                      items:
                        description: ContextEntry declares a variable. It has exactly
                          one source.
                        properties:
                          apiCall:
                            description: APICall gives the response of the API server
                              or of a service.
                            properties:
                              data:
                                description: Data is sent as one JSON object.
                                items:
                                  description: RequestData is one member of a request's
                                    body.
                                  properties:
                                    key:
                                      description: Key is the member's name.
                                      type: string
                                    value:
                                      description: Value is any JSON.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - key
                                  - value
                                  type: object
                                type: array
                              default:
                                description: Default is the value when the call fails.
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: JMESPath transforms the response.
                                type: string
                              method:
                                default: GET
                                description: Method is the HTTP method.
                                enum:
                                - GET
                                - POST
                                type: string
                              service:
                                description: Service is called instead of the API
                                  server.
                                properties:
                                  caBundle:
                                    description: CABundle holds the PEM certificates
                                      that vouch for the service.
                                    type: string
                                  headers:
                                    description: Headers are added to the request.
                                    items:
                                      description: HTTPHeader is one header of a request.
                                      properties:
                                        key:
                                          description: Key is the header's name.
                                          type: string
                                        value:
                                          description: Value is the header's value.
                                          type: string
                                      required:
                                      - key
                                      - value
                                      type: object
                                    type: array
                                  url:
                                    description: URL is the full address.
                                    type: string
                                required:
                                - url
                                type: object
                              urlPath:
                                description: URLPath is a path on the API server,
                                  with an optional query.
                                type: string
                            type: object
                          configMap:
                            description: ConfigMap gives a ConfigMap's data and metadata.
                            properties:
                              name:
                                description: Name is the ConfigMap's name.
                                type: string
                              namespace:
                                description: Namespace is the ConfigMap's namespace.
                                type: string
                            required:
                            - name
                            type: object
                          globalReference:
                            description: GlobalReference gives the data of a GlobalContextEntry.
                            properties:
                              jmesPath:
                                description: JMESPath transforms the data.
                                type: string
                              name:
                                description: Name is written entry or entry.projection.
                                type: string
                            required:
                            - name
                            type: object
                          imageRegistry:
                            description: ImageRegistry gives an image's manifest and
                              configuration.
                            properties:
                              imageRegistryCredentials:
                                description: ImageRegistryCredentials say how to log
                                  in.
                                properties:
                                  allowInsecureRegistry:
                                    description: AllowInsecureRegistry permits a registry
                                      without trusted TLS.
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
                              jmesPath:
                                description: JMESPath transforms the result.
                                type: string
                              reference:
                                description: Reference names the image.
                                type: string
                            required:
                            - reference
                            type: object
                          name:
                            description: Name is the variable's name.
                            type: string
                          variable:
                            description: Variable gives a literal or computed value.
                            properties:
                              default:
                                description: Default is the value when jmesPath fails
                                  or gives null.
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: JMESPath is evaluated against value if
                                  there is one, else against all variables.
                                type: string
                              value:
                                description: Value is any JSON.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        required:
                        - name
                        type: object
                      type: array
                    exclude:
                      description: Exclude takes away from what match picks.
                      properties:
                        all:
                          description: All holds when each of its filters does.
                          items:
                            description: ResourceFilter holds when each field that
                              it sets does.
                            properties:
                              clusterRoles:
                                description: ClusterRoles are ClusterRoles bound to
                                  the requester.
                                items:
                                  type: string
                                type: array
                              resources:
                                description: Resources describes the object and the
                                  operation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations must all be on the object.
                                    type: object
                                  kinds:
                                    description: Kinds are written [[group/]version/]kind[/subresource].
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the older form of names.
                                    type: string
                                  names:
                                    description: Names are object names.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: NamespaceSelector tests the labels
                                      of the object's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    description: Namespaces are namespace names.
                                    items:
                                      type: string
                                    type: array
                                  operations:
                                    description: Operations are the kinds of request.
                                    items:
                                      description: AdmissionOperation is the operation
                                        of an admission request.
                                      enum:
                                      - CREATE
                                      - CONNECT
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Selector tests the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              roles:
                                description: Roles are Roles bound to the requester,
                                  each written namespace:name.
                                items:
                                  type: string
                                type: array
                              subjects:
                                description: Subjects are users, groups and service
                                  accounts.
                                items:
                                  description: Subject contains a reference to the
                                    object or user identities a role binding applies
                                    to.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.
                                      type: string
                                    kind:
                                      description: Kind of object being referenced.
                                        Values defined by this API group are "User",
                                        "Group", and "ServiceAccount".
                                      type: string
                                    name:
                                      description: Name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: Namespace of the referenced object.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                            type: object
                          type: array
                        any:
                          description: Any holds when one of its filters does.
                          items:
                            description: ResourceFilter holds when each field that
                              it sets does.
                            properties:
                              clusterRoles:
                                description: ClusterRoles are ClusterRoles bound to
                                  the requester.
                                items:
                                  type: string
                                type: array
                              resources:
                                description: Resources describes the object and the
                                  operation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations must all be on the object.
                                    type: object
                                  kinds:
                                    description: Kinds are written [[group/]version/]kind[/subresource].
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the older form of names.
                                    type: string
                                  names:
                                    description: Names are object names.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: NamespaceSelector tests the labels
                                      of the object's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    description: Namespaces are namespace names.
                                    items:
                                      type: string
                                    type: array
                                  operations:
                                    description: Operations are the kinds of request.
                                    items:
                                      description: AdmissionOperation is the operation
                                        of an admission request.
                                      enum:
                                      - CREATE
                                      - CONNECT
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Selector tests the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              roles:
                                description: Roles are Roles bound to the requester,
                                  each written namespace:name.
                                items:
                                  type: string
                                type: array
                              subjects:
                                description: Subjects are users, groups and service
                                  accounts.
                                items:
                                  description: Subject contains a reference to the
                                    object or user identities a role binding applies
                                    to.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.
                                      type: string
                                    kind:
                                      description: Kind of object being referenced.
                                        Values defined by this API group are "User",
                                        "Group", and "ServiceAccount".
                                      type: string
                                    name:
                                      description: Name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: Namespace of the referenced object.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                            type: object
                          type: array
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources is the older form of a single filter
                            under any.
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              description: Annotations must all be on the object.
                              type: object
                            kinds:
                              description: Kinds are written [[group/]version/]kind[/subresource].
                              items:
                                type: string
                              type: array
                            name:
                              description: Name is the older form of names.
                              type: string
                            names:
                              description: Names are object names.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: NamespaceSelector tests the labels of the
                                object's namespace.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            namespaces:
                              description: Namespaces are namespace names.
                              items:
                                type: string
                              type: array
                            operations:
                              description: Operations are the kinds of request.
                              items:
                                description: AdmissionOperation is the operation of
                                  an admission request.
                                enum:
                                - CREATE
                                - CONNECT
                                - UPDATE
                                - DELETE
                                type: string
                              type: array
                            selector:
                              description: Selector tests the object's labels.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        roles:
                          description: Roles are Roles bound to the requester, each
                            written namespace:name.
                          items:
                            type: string
                          type: array
                        subjects:
                          description: Subjects are users, groups and service accounts.
                          items:
                            description: Subject contains a reference to the object
                              or user identities a role binding applies to.
                            properties:
                              apiGroup:
                                description: |-
                                  APIGroup holds the API group of the referenced subject.
                                  Defaults to "" for ServiceAccount subjects.
                                  Defaults to "rbac.authorization.k8s.
                                type: string
                              kind:
                                description: Kind of object being referenced. Values
                                  defined by this API group are "User", "Group", and
                                  "ServiceAccount".
                                type: string
                              name:
                                description: Name of the object being referenced.
                                type: string
                              namespace:
                                description: Namespace of the referenced object.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                            x-kubernetes-map-type: atomic
                          type: array
                      type: object
                    generate:
                      description: Generate creates other objects.
                      properties:
                        apiVersion:
                          description: APIVersion is the object's group and version.
                          type: string
                        clone:
                          description: Clone names an object to copy.
                          properties:
                            name:
                              description: Name is the source's name.
                              type: string
                            namespace:
                              description: Namespace is the source's namespace.
                              type: string
                          type: object
                        cloneList:
                          description: CloneList picks several objects to copy.
                          properties:
                            kinds:
                              description: Kinds are written [group/]version/kind.
                              items:
                                type: string
                              type: array
                            namespace:
                              description: Namespace is where the sources are.
                              type: string
                            selector:
                              description: Selector picks sources by label.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        data:
                          description: Data is the body of the generated object.
                          x-kubernetes-preserve-unknown-fields: true
                        foreach:
                          description: ForEach generates once for each element of
                            some lists.
                          items:
                            description: ForEachGeneration generates once for each
                              element of a list.
                            properties:
                              apiVersion:
                                description: APIVersion is the object's group and
                                  version.
                                type: string
                              clone:
                                description: Clone names an object to copy.
                                properties:
                                  name:
                                    description: Name is the source's name.
                                    type: string
                                  namespace:
                                    description: Namespace is the source's namespace.
                                    type: string
                                type: object
                              cloneList:
                                description: CloneList picks several objects to copy.
                                properties:
                                  kinds:
                                    description: Kinds are written [group/]version/kind.
                                    items:
                                      type: string
                                    type: array
                                  namespace:
                                    description: Namespace is where the sources are.
                                    type: string
                                  selector:
                                    description: Selector picks sources by label.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              context:
                                description: Context declares variables for each element.
                                items:
                                  description: ContextEntry declares a variable. It
                                    has exactly one source.
                                  properties:
                                    apiCall:
                                      description: APICall gives the response of the
                                        API server or of a service.
                                      properties:
                                        data:
                                          description: Data is sent as one JSON object.
                                          items:
                                            description: RequestData is one member
                                              of a request's body.
                                            properties:
                                              key:
                                                description: Key is the member's name.
                                                type: string
                                              value:
                                                description: Value is any JSON.
                                                x-kubernetes-preserve-unknown-fields: true
                                            required:
                                            - key
                                            - value
                                            type: object
                                          type: array
                                        default:
                                          description: Default is the value when the
                                            call fails.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath transforms the response.
                                          type: string
                                        method:
                                          default: GET
                                          description: Method is the HTTP method.
                                          enum:
                                          - GET
                                          - POST
                                          type: string
                                        service:
                                          description: Service is called instead of
                                            the API server.
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that vouch for the service.
                                              type: string
                                            headers:
                                              description: Headers are added to the
                                                request.
                                              items:
                                                description: HTTPHeader is one header
                                                  of a request.
                                                properties:
                                                  key:
                                                    description: Key is the header's
                                                      name.
                                                    type: string
                                                  value:
                                                    description: Value is the header's
                                                      value.
                                                    type: string
                                                required:
                                                - key
                                                - value
                                                type: object
                                              type: array
                                            url:
                                              description: URL is the full address.
                                              type: string
                                          required:
                                          - url
                                          type: object
                                        urlPath:
                                          description: URLPath is a path on the API
                                            server, with an optional query.
                                          type: string
                                      type: object
                                    configMap:
                                      description: ConfigMap gives a ConfigMap's data
                                        and metadata.
                                      properties:
                                        name:
                                          description: Name is the ConfigMap's name.
                                          type: string
                                        namespace:
                                          description: Namespace is the ConfigMap's
                                            namespace.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    globalReference:
                                      description: GlobalReference gives the data
                                        of a GlobalContextEntry.
                                      properties:
                                        jmesPath:
                                          description: JMESPath transforms the data.
                                          type: string
                                        name:
                                          description: Name is written entry or entry.projection.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    imageRegistry:
                                      description: ImageRegistry gives an image's
                                        manifest and configuration.
                                      properties:
                                        imageRegistryCredentials:
                                          description: ImageRegistryCredentials say
                                            how to log in.
                                          properties:
                                            allowInsecureRegistry:
                                              description: AllowInsecureRegistry permits
                                                a registry without trusted TLS.
                                              type: boolean
                                            providers:
                                              description: Providers are credential
                                                helpers.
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
                                              description: Secrets name image pull
                                                Secrets.
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        jmesPath:
                                          description: JMESPath transforms the result.
                                          type: string
                                        reference:
                                          description: Reference names the image.
                                          type: string
                                      required:
                                      - reference
                                      type: object
                                    name:
                                      description: Name is the variable's name.
                                      type: string
                                    variable:
                                      description: Variable gives a literal or computed
                                        value.
                                      properties:
                                        default:
                                          description: Default is the value when jmesPath
                                            fails or gives null.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath is evaluated against
                                            value if there is one, else against all
                                            variables.
                                          type: string
                                        value:
                                          description: Value is any JSON.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                              data:
                                description: Data is the body of the generated object.
                                x-kubernetes-preserve-unknown-fields: true
                              kind:
                                description: Kind is the object's kind.
                                type: string
                              list:
                                description: List is a JMESPath expression that gives
                                  the elements.
                                type: string
                              name:
                                description: Name is the object's name.
                                type: string
                              namespace:
                                description: Namespace is the object's namespace.
                                type: string
                              preconditions:
                                description: Preconditions must hold, or the element
                                  is passed over.
                                x-kubernetes-preserve-unknown-fields: true
                              uid:
                                description: UID is the object's UID.
                                type: string
                            type: object
                          type: array
                        generateExisting:
                          description: GenerateExisting also runs the rule for triggers
                            that are older than the policy.
                          type: boolean
                        kind:
                          description: Kind is the object's kind.
                          type: string
                        name:
                          description: Name is the object's name.
                          type: string
                        namespace:
                          description: Namespace is the object's namespace.
                          type: string
                        orphanDownstreamOnPolicyDelete:
                          description: OrphanDownstreamOnPolicyDelete keeps generated
                            objects when the rule is removed.
                          type: boolean
                        synchronize:
                          description: Synchronize keeps generated objects in step
                            with their trigger, source and rule.
                          type: boolean
                        uid:
                          description: UID is the object's UID.
                          type: string
                      type: object
                    imageExtractors:
                      additionalProperties:
                        items:
                          description: ImageExtractor says where a kind keeps its
                            images.
                          properties:
                            jmesPath:
                              description: JMESPath transforms each image.
                              type: string
                            key:
                              description: Key is the field under path that tells
                                the images apart.
                              type: string
                            name:
                              description: Name is the group under which the images
                                are listed.
                              type: string
                            path:
                              description: Path leads to the images, with * for each
                                element of a list.
                              type: string
                            value:
                              description: Value is the field under path that holds
                                the image.
                              type: string
                          required:
                          - path
                          type: object
                        type: array
                      description: ImageExtractors say, by kind, where verifyImages
                        finds images.
                      type: object
                    match:
                      description: Match says what the rule applies to.
                      properties:
                        all:
                          description: All holds when each of its filters does.
                          items:
                            description: ResourceFilter holds when each field that
                              it sets does.
                            properties:
                              clusterRoles:
                                description: ClusterRoles are ClusterRoles bound to
                                  the requester.
                                items:
                                  type: string
                                type: array
                              resources:
                                description: Resources describes the object and the
                                  operation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations must all be on the object.
                                    type: object
                                  kinds:
                                    description: Kinds are written [[group/]version/]kind[/subresource].
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the older form of names.
                                    type: string
                                  names:
                                    description: Names are object names.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: NamespaceSelector tests the labels
                                      of the object's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    description: Namespaces are namespace names.
                                    items:
                                      type: string
                                    type: array
                                  operations:
                                    description: Operations are the kinds of request.
                                    items:
                                      description: AdmissionOperation is the operation
                                        of an admission request.
                                      enum:
                                      - CREATE
                                      - CONNECT
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Selector tests the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              roles:
                                description: Roles are Roles bound to the requester,
                                  each written namespace:name.
                                items:
                                  type: string
                                type: array
                              subjects:
                                description: Subjects are users, groups and service
                                  accounts.
                                items:
                                  description: Subject contains a reference to the
                                    object or user identities a role binding applies
                                    to.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.
                                      type: string
                                    kind:
                                      description: Kind of object being referenced.
                                        Values defined by this API group are "User",
                                        "Group", and "ServiceAccount".
                                      type: string
                                    name:
                                      description: Name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: Namespace of the referenced object.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                            type: object
                          type: array
                        any:
                          description: Any holds when one of its filters does.
                          items:
                            description: ResourceFilter holds when each field that
                              it sets does.
                            properties:
                              clusterRoles:
                                description: ClusterRoles are ClusterRoles bound to
                                  the requester.
                                items:
                                  type: string
                                type: array
                              resources:
                                description: Resources describes the object and the
                                  operation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations must all be on the object.
                                    type: object
                                  kinds:
                                    description: Kinds are written [[group/]version/]kind[/subresource].
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: Name is the older form of names.
                                    type: string
                                  names:
                                    description: Names are object names.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: NamespaceSelector tests the labels
                                      of the object's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    description: Namespaces are namespace names.
                                    items:
                                      type: string
                                    type: array
                                  operations:
                                    description: Operations are the kinds of request.
                                    items:
                                      description: AdmissionOperation is the operation
                                        of an admission request.
                                      enum:
                                      - CREATE
                                      - CONNECT
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Selector tests the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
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
                                        description: matchLabels is a map of {key,value}
                                          pairs.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              roles:
                                description: Roles are Roles bound to the requester,
                                  each written namespace:name.
                                items:
                                  type: string
                                type: array
                              subjects:
                                description: Subjects are users, groups and service
                                  accounts.
                                items:
                                  description: Subject contains a reference to the
                                    object or user identities a role binding applies
                                    to.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        APIGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.
                                      type: string
                                    kind:
                                      description: Kind of object being referenced.
                                        Values defined by this API group are "User",
                                        "Group", and "ServiceAccount".
                                      type: string
                                    name:
                                      description: Name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: Namespace of the referenced object.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                            type: object
                          type: array
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources is the older form of a single filter
                            under any.
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              description: Annotations must all be on the object.
                              type: object
                            kinds:
                              description: Kinds are written [[group/]version/]kind[/subresource].
                              items:
                                type: string
                              type: array
                            name:
                              description: Name is the older form of names.
                              type: string
                            names:
                              description: Names are object names.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: NamespaceSelector tests the labels of the
                                object's namespace.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            namespaces:
                              description: Namespaces are namespace names.
                              items:
                                type: string
                              type: array
                            operations:
                              description: Operations are the kinds of request.
                              items:
                                description: AdmissionOperation is the operation of
                                  an admission request.
                                enum:
                                - CREATE
                                - CONNECT
                                - UPDATE
                                - DELETE
                                type: string
                              type: array
                            selector:
                              description: Selector tests the object's labels.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                  description: matchLabels is a map of {key,value}
                                    pairs.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        roles:
                          description: Roles are Roles bound to the requester, each
                            written namespace:name.
                          items:
                            type: string
                          type: array
                        subjects:
                          description: Subjects are users, groups and service accounts.
                          items:
                            description: Subject contains a reference to the object
                              or user identities a role binding applies to.
                            properties:
                              apiGroup:
                                description: |-
                                  APIGroup holds the API group of the referenced subject.
                                  Defaults to "" for ServiceAccount subjects.
                                  Defaults to "rbac.authorization.k8s.
                                type: string
                              kind:
                                description: Kind of object being referenced. Values
                                  defined by this API group are "User", "Group", and
                                  "ServiceAccount".
                                type: string
                              name:
                                description: Name of the object being referenced.
                                type: string
                              namespace:
                                description: Namespace of the referenced object.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                            x-kubernetes-map-type: atomic
                          type: array
                      type: object
                    mutate:
                      description: Mutate changes the request's object, or other objects.
                      properties:
                        foreach:
                          description: ForEach patches once for each element of some
                            lists.
                          items:
                            description: ForEachMutation patches the object once for
                              each element of a list.
                            properties:
                              context:
                                description: Context declares variables for each element.
                                items:
                                  description: ContextEntry declares a variable. It
                                    has exactly one source.
                                  properties:
                                    apiCall:
                                      description: APICall gives the response of the
                                        API server or of a service.
                                      properties:
                                        data:
                                          description: Data is sent as one JSON object.
                                          items:
                                            description: RequestData is one member
                                              of a request's body.
                                            properties:
                                              key:
                                                description: Key is the member's name.
                                                type: string
                                              value:
                                                description: Value is any JSON.
                                                x-kubernetes-preserve-unknown-fields: true
                                            required:
                                            - key
                                            - value
                                            type: object
                                          type: array
                                        default:
                                          description: Default is the value when the
                                            call fails.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath transforms the response.
                                          type: string
                                        method:
                                          default: GET
                                          description: Method is the HTTP method.
                                          enum:
                                          - GET
                                          - POST
                                          type: string
                                        service:
                                          description: Service is called instead of
                                            the API server.
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that vouch for the service.
                                              type: string
                                            headers:
                                              description: Headers are added to the
                                                request.
                                              items:
                                                description: HTTPHeader is one header
                                                  of a request.
                                                properties:
                                                  key:
                                                    description: Key is the header's
                                                      name.
                                                    type: string
                                                  value:
                                                    description: Value is the header's
                                                      value.
                                                    type: string
                                                required:
                                                - key
                                                - value
                                                type: object
                                              type: array
                                            url:
                                              description: URL is the full address.
                                              type: string
                                          required:
                                          - url
                                          type: object
                                        urlPath:
                                          description: URLPath is a path on the API
                                            server, with an optional query.
                                          type: string
                                      type: object
                                    configMap:
                                      description: ConfigMap gives a ConfigMap's data
                                        and metadata.
                                      properties:
                                        name:
                                          description: Name is the ConfigMap's name.
                                          type: string
                                        namespace:
                                          description: Namespace is the ConfigMap's
                                            namespace.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    globalReference:
                                      description: GlobalReference gives the data
                                        of a GlobalContextEntry.
                                      properties:
                                        jmesPath:
                                          description: JMESPath transforms the data.
                                          type: string
                                        name:
                                          description: Name is written entry or entry.projection.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    imageRegistry:
                                      description: ImageRegistry gives an image's
                                        manifest and configuration.
                                      properties:
                                        imageRegistryCredentials:
                                          description: ImageRegistryCredentials say
                                            how to log in.
                                          properties:
                                            allowInsecureRegistry:
                                              description: AllowInsecureRegistry permits
                                                a registry without trusted TLS.
                                              type: boolean
                                            providers:
                                              description: Providers are credential
                                                helpers.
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
                                              description: Secrets name image pull
                                                Secrets.
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        jmesPath:
                                          description: JMESPath transforms the result.
                                          type: string
                                        reference:
                                          description: Reference names the image.
                                          type: string
                                      required:
                                      - reference
                                      type: object
                                    name:
                                      description: Name is the variable's name.
                                      type: string
                                    variable:
                                      description: Variable gives a literal or computed
                                        value.
                                      properties:
                                        default:
                                          description: Default is the value when jmesPath
                                            fails or gives null.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath is evaluated against
                                            value if there is one, else against all
                                            variables.
                                          type: string
                                        value:
                                          description: Value is any JSON.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                              foreach:
                                description: ForEach is a nested list of loops like
                                  this one.
                                x-kubernetes-preserve-unknown-fields: true
                              list:
                                description: List is a JMESPath expression that gives
                                  the elements.
                                type: string
                              order:
                                description: Order is the direction in which the list
                                  is walked.
                                enum:
                                - Ascending
                                - Descending
                                type: string
                              patchStrategicMerge:
                                description: PatchStrategicMerge is merged into the
                                  whole object.
                                x-kubernetes-preserve-unknown-fields: true
                              patchesJson6902:
                                description: PatchesJSON6902 is a JSON Patch for the
                                  whole object.
                                type: string
                              preconditions:
                                description: Preconditions must hold, or the element
                                  is passed over.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          type: array
                        mutateExistingOnPolicyUpdate:
                          description: |-
                            MutateExistingOnPolicyUpdate also patches the targets when the policy is created or
                            changed.
                          type: boolean
                        patchStrategicMerge:
                          description: PatchStrategicMerge is merged into the object.
                          x-kubernetes-preserve-unknown-fields: true
                        patchesJson6902:
                          description: PatchesJSON6902 is a JSON Patch, written as
                            YAML or JSON.
                          type: string
                        targets:
                          description: Targets are stored objects to patch, after
                            the request, instead of its object.
                          items:
                            description: TargetResourceSpec picks stored objects to
                              patch.
                            properties:
                              apiVersion:
                                description: APIVersion is the object's group and
                                  version.
                                type: string
                              context:
                                description: Context declares variables for each target.
                                items:
                                  description: ContextEntry declares a variable. It
                                    has exactly one source.
                                  properties:
                                    apiCall:
                                      description: APICall gives the response of the
                                        API server or of a service.
                                      properties:
                                        data:
                                          description: Data is sent as one JSON object.
                                          items:
                                            description: RequestData is one member
                                              of a request's body.
                                            properties:
                                              key:
                                                description: Key is the member's name.
                                                type: string
                                              value:
                                                description: Value is any JSON.
                                                x-kubernetes-preserve-unknown-fields: true
                                            required:
                                            - key
                                            - value
                                            type: object
                                          type: array
                                        default:
                                          description: Default is the value when the
                                            call fails.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath transforms the response.
                                          type: string
                                        method:
                                          default: GET
                                          description: Method is the HTTP method.
                                          enum:
                                          - GET
                                          - POST
                                          type: string
                                        service:
                                          description: Service is called instead of
                                            the API server.
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that vouch for the service.
                                              type: string
                                            headers:
                                              description: Headers are added to the
                                                request.
                                              items:
                                                description: HTTPHeader is one header
                                                  of a request.
                                                properties:
                                                  key:
                                                    description: Key is the header's
                                                      name.
                                                    type: string
                                                  value:
                                                    description: Value is the header's
                                                      value.
                                                    type: string
                                                required:
                                                - key
                                                - value
                                                type: object
                                              type: array
                                            url:
                                              description: URL is the full address.
                                              type: string
                                          required:
                                          - url
                                          type: object
                                        urlPath:
                                          description: URLPath is a path on the API
                                            server, with an optional query.
                                          type: string
                                      type: object
                                    configMap:
                                      description: ConfigMap gives a ConfigMap's data
                                        and metadata.
                                      properties:
                                        name:
                                          description: Name is the ConfigMap's name.
                                          type: string
                                        namespace:
                                          description: Namespace is the ConfigMap's
                                            namespace.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    globalReference:
                                      description: GlobalReference gives the data
                                        of a GlobalContextEntry.
                                      properties:
                                        jmesPath:
                                          description: JMESPath transforms the data.
                                          type: string
                                        name:
                                          description: Name is written entry or entry.projection.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    imageRegistry:
                                      description: ImageRegistry gives an image's
                                        manifest and configuration.
                                      properties:
                                        imageRegistryCredentials:
                                          description: ImageRegistryCredentials say
                                            how to log in.
                                          properties:
                                            allowInsecureRegistry:
                                              description: AllowInsecureRegistry permits
                                                a registry without trusted TLS.
                                              type: boolean
                                            providers:
                                              description: Providers are credential
                                                helpers.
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
                                              description: Secrets name image pull
                                                Secrets.
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        jmesPath:
                                          description: JMESPath transforms the result.
                                          type: string
                                        reference:
                                          description: Reference names the image.
                                          type: string
                                      required:
                                      - reference
                                      type: object
                                    name:
                                      description: Name is the variable's name.
                                      type: string
                                    variable:
                                      description: Variable gives a literal or computed
                                        value.
                                      properties:
                                        default:
                                          description: Default is the value when jmesPath
                                            fails or gives null.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath is evaluated against
                                            value if there is one, else against all
                                            variables.
                                          type: string
                                        value:
                                          description: Value is any JSON.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                              kind:
                                description: Kind is the object's kind.
                                type: string
                              name:
                                description: Name is the object's name.
                                type: string
                              namespace:
                                description: Namespace is the object's namespace.
                                type: string
                              preconditions:
                                description: Preconditions must hold, or the target
                                  is skipped.
                                x-kubernetes-preserve-unknown-fields: true
                              selector:
                                description: Selector picks targets by label.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                    description: matchLabels is a map of {key,value}
                                      pairs.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                              uid:
                                description: UID is the object's UID.
                                type: string
                            type: object
                          type: array
                      type: object
                    name:
                      description: Name is unique within the policy.
                      maxLength: 63
                      type: string
                    preconditions:
                      description: 'Preconditions must hold, or the rule is skipped:
                        {any, all}, or a list meaning all.'
                      x-kubernetes-preserve-unknown-fields: true
                    reportProperties:
                      additionalProperties:
                        type: string
                      description: ReportProperties are copied to the rule's results
                        in reports.
                      type: object
                    skipBackgroundRequests:
                      default: true
                      description: |-
                        SkipBackgroundRequests keeps Sluice's own writes from triggering generate and
                        mutate-existing rules.
                      type: boolean
                    validate:
                      description: Validate checks the object.
                      properties:
                        allowExistingViolations:
                          default: true
                          description: AllowExistingViolations admits an update of
                            an object that already broke the rule.
                          type: boolean
                        anyPattern:
                          description: AnyPattern is a list of shapes, of which the
                            object must have one.
                          x-kubernetes-preserve-unknown-fields: true
                        assert:
                          description: Assert is obsolete, and has no effect.
                          x-kubernetes-preserve-unknown-fields: true
                        cel:
                          description: CEL checks the object as a ValidatingAdmissionPolicy
                            does.
                          properties:
                            auditAnnotations:
                              description: AuditAnnotations are for the request's
                                audit event.
                              items:
                                description: AuditAnnotation describes how to produce
                                  an audit annotation for an API request.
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
                            expressions:
                              description: Expressions must all be true.
                              items:
                                description: Validation specifies the CEL expression
                                  which is used to apply the validation.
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
                                    description: messageExpression declares a CEL
                                      expression that evaluates to the validation
                                      failure message that is returned when this rule
                                      fails.
                                    type: string
                                  reason:
                                    description: reason represents a machine-readable
                                      description of why this validation failed.
                                    type: string
                                required:
                                - expression
                                type: object
                              type: array
                            generate:
                              default: false
                              description: Generate asks for a ValidatingAdmissionPolicy
                                to be made from the rule.
                              type: boolean
                            paramKind:
                              description: ParamKind is the kind of the parameter
                                objects.
                              properties:
                                apiVersion:
                                  description: |-
                                    apiVersion is the API group version the resources belong to.
                                    In format of "group/version".
                                    Required.
                                  type: string
                                kind:
                                  description: |-
                                    kind is the API kind the resources belong to.
                                    Required.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            paramRef:
                              description: ParamRef picks the parameter objects.
                              properties:
                                name:
                                  description: |-
                                    name is the name of the resource being referenced.

                                    One of `name` or `selector` must be set, but `name` and `selector` are
                                    mutually exclusive properties.
                                  type: string
                                namespace:
                                  description: |-
                                    namespace is the namespace of the referenced resource. Allows limiting
                                    the search for params to a specific namespace.
                                  type: string
                                parameterNotFoundAction:
                                  description: |-
                                    parameterNotFoundAction controls the behavior of the binding when the resource
                                    exists, and name or selector is valid, but there are no parameters
                                    matched by...
                                  type: string
                                selector:
                                  description: |-
                                    selector can be used to match multiple param objects based on their labels.
                                    Supply selector: {} to match all resources of the ParamKind.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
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
                                      description: matchLabels is a map of {key,value}
                                        pairs.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            variables:
                              description: Variables are named expressions for the
                                others to use.
                              items:
                                description: Variable is the definition of a variable
                                  that is used for composition. A variable is defined
                                  as a named expression.
                                properties:
                                  expression:
                                    description: expression is the expression that
                                      will be evaluated as the value of the variable.
                                    type: string
                                  name:
                                    description: name is the name of the variable.
                                      The name must be a valid CEL identifier and
                                      unique among all variables.
                                    type: string
                                required:
                                - expression
                                - name
                                type: object
                                x-kubernetes-map-type: atomic
                              type: array
                          type: object
                        deny:
                          description: Deny fails the rule when its conditions hold.
                          properties:
                            conditions:
                              description: Conditions are {any, all}, or a list meaning
                                all.
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                        failureAction:
                          description: FailureAction says whether a violation denies
                            the request.
                          enum:
                          - Audit
                          - Enforce
                          type: string
                        failureActionOverrides:
                          description: FailureActionOverrides set the action by namespace.
                            The first that matches wins.
                          items:
                            description: ValidationFailureActionOverride sets the
                              failure action for some namespaces.
                            properties:
                              action:
                                description: Action is the failure action in those
                                  namespaces.
                                enum:
                                - audit
                                - enforce
                                - Audit
                                - Enforce
                                type: string
                              namespaceSelector:
                                description: NamespaceSelector picks namespaces by
                                  label.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                    description: matchLabels is a map of {key,value}
                                      pairs.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                              namespaces:
                                description: Namespaces are names, with * and ? as
                                  wildcards.
                                items:
                                  type: string
                                type: array
                            type: object
                          type: array
                        foreach:
                          description: ForEach checks each element of some lists.
                          items:
                            description: ForEachValidation checks each element of
                              a list, in exactly one way.
                            properties:
                              anyPattern:
                                description: AnyPattern is a list of shapes, of which
                                  the element must have one.
                                x-kubernetes-preserve-unknown-fields: true
                              context:
                                description: Context declares variables for each element.
                                items:
                                  description: ContextEntry declares a variable. It
                                    has exactly one source.
                                  properties:
                                    apiCall:
                                      description: APICall gives the response of the
                                        API server or of a service.
                                      properties:
                                        data:
                                          description: Data is sent as one JSON object.
                                          items:
                                            description: RequestData is one member
                                              of a request's body.
                                            properties:
                                              key:
                                                description: Key is the member's name.
                                                type: string
                                              value:
                                                description: Value is any JSON.
                                                x-kubernetes-preserve-unknown-fields: true
                                            required:
                                            - key
                                            - value
                                            type: object
                                          type: array
                                        default:
                                          description: Default is the value when the
                                            call fails.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath transforms the response.
                                          type: string
                                        method:
                                          default: GET
                                          description: Method is the HTTP method.
                                          enum:
                                          - GET
                                          - POST
                                          type: string
                                        service:
                                          description: Service is called instead of
                                            the API server.
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that vouch for the service.
                                              type: string
                                            headers:
                                              description: Headers are added to the
                                                request.
                                              items:
                                                description: HTTPHeader is one header
                                                  of a request.
                                                properties:
                                                  key:
                                                    description: Key is the header's
                                                      name.
                                                    type: string
                                                  value:
                                                    description: Value is the header's
                                                      value.
                                                    type: string
                                                required:
                                                - key
                                                - value
                                                type: object
                                              type: array
                                            url:
                                              description: URL is the full address.
                                              type: string
                                          required:
                                          - url
                                          type: object
                                        urlPath:
                                          description: URLPath is a path on the API
                                            server, with an optional query.
                                          type: string
                                      type: object
                                    configMap:
                                      description: ConfigMap gives a ConfigMap's data
                                        and metadata.
                                      properties:
                                        name:
                                          description: Name is the ConfigMap's name.
                                          type: string
                                        namespace:
                                          description: Namespace is the ConfigMap's
                                            namespace.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    globalReference:
                                      description: GlobalReference gives the data
                                        of a GlobalContextEntry.
                                      properties:
                                        jmesPath:
                                          description: JMESPath transforms the data.
                                          type: string
                                        name:
                                          description: Name is written entry or entry.projection.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    imageRegistry:
                                      description: ImageRegistry gives an image's
                                        manifest and configuration.
                                      properties:
                                        imageRegistryCredentials:
                                          description: ImageRegistryCredentials say
                                            how to log in.
                                          properties:
                                            allowInsecureRegistry:
                                              description: AllowInsecureRegistry permits
                                                a registry without trusted TLS.
                                              type: boolean
                                            providers:
                                              description: Providers are credential
                                                helpers.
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
                                              description: Secrets name image pull
                                                Secrets.
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        jmesPath:
                                          description: JMESPath transforms the result.
                                          type: string
                                        reference:
                                          description: Reference names the image.
                                          type: string
                                      required:
                                      - reference
                                      type: object
                                    name:
                                      description: Name is the variable's name.
                                      type: string
                                    variable:
                                      description: Variable gives a literal or computed
                                        value.
                                      properties:
                                        default:
                                          description: Default is the value when jmesPath
                                            fails or gives null.
                                          x-kubernetes-preserve-unknown-fields: true
                                        jmesPath:
                                          description: JMESPath is evaluated against
                                            value if there is one, else against all
                                            variables.
                                          type: string
                                        value:
                                          description: Value is any JSON.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                              deny:
                                description: Deny fails the rule when its conditions
                                  hold.
                                properties:
                                  conditions:
                                    description: Conditions are {any, all}, or a list
                                      meaning all.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              elementScope:
                                description: |-
                                  ElementScope says whether patterns apply to the element. By default they do if it is
                                  a map.
                                type: boolean
                              foreach:
                                description: ForEach is a nested list of loops like
                                  this one.
                                x-kubernetes-preserve-unknown-fields: true
                              list:
                                description: List is a JMESPath expression that gives
                                  the elements.
                                type: string
                              pattern:
                                description: Pattern is a shape that the element must
                                  have.
                                x-kubernetes-preserve-unknown-fields: true
                              preconditions:
                                description: Preconditions must hold, or the element
                                  is passed over.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          type: array
                        manifests:
                          description: Manifests checks the object's signature.
                          properties:
                            annotationDomain:
                              description: AnnotationDomain prefixes the annotations
                                that hold the signature.
                              type: string
                            attestors:
                              description: Attestors must have signed the object.
                              items:
                                description: AttestorSet is a group of signers.
                                properties:
                                  count:
                                    description: Count is how many entries must have
                                      signed. The default is all.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  entries:
                                    description: Entries are the signers.
                                    items:
                                      description: Attestor is one signer, or a nested
                                        set.
                                      properties:
                                        annotations:
                                          additionalProperties:
                                            type: string
                                          description: Annotations must be in the
                                            signature.
                                          type: object
                                        attestor:
                                          description: Attestor is a nested set of
                                            signers.
                                          x-kubernetes-preserve-unknown-fields: true
                                        certificates:
                                          description: Certificates identify the signer
                                            by certificate.
                                          properties:
                                            cert:
                                              description: Certificate is the signer's,
                                                in PEM.
                                              type: string
                                            certChain:
                                              description: CertificateChain vouches
                                                for the signer, in PEM.
                                              type: string
                                            ctlog:
                                              description: CTLog is the log of certificates.
                                              properties:
                                                ignoreSCT:
                                                  description: IgnoreSCT leaves the
                                                    certificate's timestamp unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                tsaCertChain:
                                                  description: TSACertChain vouches
                                                    for the timestamp authority, in
                                                    PEM.
                                                  type: string
                                              type: object
                                            rekor:
                                              description: Rekor is the log of signatures.
                                              properties:
                                                ignoreTlog:
                                                  description: IgnoreTlog leaves the
                                                    log unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                url:
                                                  description: URL is the log's address.
                                                  type: string
                                              type: object
                                          type: object
                                        keyless:
                                          description: Keyless identifies the signer
                                            by OIDC identity.
                                          properties:
                                            additionalExtensions:
                                              additionalProperties:
                                                type: string
                                              description: AdditionalExtensions must
                                                be in the signer's certificate.
                                              type: object
                                            ctlog:
                                              description: CTLog is the log of certificates.
                                              properties:
                                                ignoreSCT:
                                                  description: IgnoreSCT leaves the
                                                    certificate's timestamp unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                tsaCertChain:
                                                  description: TSACertChain vouches
                                                    for the timestamp authority, in
                                                    PEM.
                                                  type: string
                                              type: object
                                            issuer:
                                              description: Issuer is the identity's
                                                issuer.
                                              type: string
                                            issuerRegExp:
                                              description: IssuerRegExp matches the
                                                issuer.
                                              type: string
                                            rekor:
                                              description: Rekor is the log of signatures.
                                              properties:
                                                ignoreTlog:
                                                  description: IgnoreTlog leaves the
                                                    log unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                url:
                                                  description: URL is the log's address.
                                                  type: string
                                              type: object
                                            roots:
                                              description: Roots are the trusted PEM
                                                certificates.
                                              type: string
                                            subject:
                                              description: Subject is the identity.
                                              type: string
                                            subjectRegExp:
                                              description: SubjectRegExp matches the
                                                identity.
                                              type: string
                                          type: object
                                        keys:
                                          description: Keys identify the signer by
                                            public key.
                                          properties:
                                            ctlog:
                                              description: CTLog is the log of certificates.
                                              properties:
                                                ignoreSCT:
                                                  description: IgnoreSCT leaves the
                                                    certificate's timestamp unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                tsaCertChain:
                                                  description: TSACertChain vouches
                                                    for the timestamp authority, in
                                                    PEM.
                                                  type: string
                                              type: object
                                            kms:
                                              description: KMS is the URI of a key
                                                in a key management service.
                                              type: string
                                            publicKeys:
                                              description: PublicKeys are PEM keys.
                                              type: string
                                            rekor:
                                              description: Rekor is the log of signatures.
                                              properties:
                                                ignoreTlog:
                                                  description: IgnoreTlog leaves the
                                                    log unchecked.
                                                  type: boolean
                                                pubkey:
                                                  description: PubKey is the log's
                                                    PEM key.
                                                  type: string
                                                url:
                                                  description: URL is the log's address.
                                                  type: string
                                              type: object
                                            secret:
                                              description: Secret holds the key.
                                              properties:
                                                name:
                                                  description: Name is the Secret's
                                                    name.
                                                  type: string
                                                namespace:
                                                  description: Namespace is the Secret's
                                                    namespace.
                                                  type: string
                                              required:
                                              - name
                                              - namespace
                                              type: object
                                            signatureAlgorithm:
                                              default: sha256
                                              description: SignatureAlgorithm is the
                                                older form of the attestor's.
                                              type: string
                                          type: object
                                        repository:
                                          description: Repository holds this signer's
                                            signatures.
                                          type: string
                                        signatureAlgorithm:
                                          default: sha256
                                          description: SignatureAlgorithm is the signature's
                                            hash function.
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              type: array
                            dryRun:
                              description: DryRun compares with what the API server
                                would store.
                              properties:
                                enable:
                                  description: Enable turns the dry run on.
                                  type: boolean
                                namespace:
                                  description: Namespace is where it takes place.
                                  type: string
                              type: object
                            ignoreFields:
                              description: IgnoreFields may differ from what was signed.
                              items:
                                description: ObjectFieldBinding names fields of some
                                  objects.
                                properties:
                                  fields:
                                    description: Fields are paths within them.
                                    items:
                                      type: string
                                    type: array
                                  objects:
                                    description: Objects pick the objects.
                                    items:
                                      description: ObjectReference picks objects.
                                      properties:
                                        group:
                                          description: Group is their API group.
                                          type: string
                                        kind:
                                          description: Kind is their kind.
                                          type: string
                                        name:
                                          description: Name is their name.
                                          type: string
                                        namespace:
                                          description: Namespace is their namespace.
                                          type: string
                                        version:
                                          description: Version is their API version.
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              type: array
                            repository:
                              description: Repository holds the signed bundle.
                              type: string
                          type: object
                        message:
                          description: Message explains a violation.
                          type: string
                        pattern:
                          description: Pattern is a shape that the object must have.
                          x-kubernetes-preserve-unknown-fields: true
                        podSecurity:
                          description: PodSecurity applies the Pod Security Standards.
                          properties:
                            exclude:
                              description: Exclude lists the findings to overlook.
                              items:
                                description: PodSecurityStandard picks findings of
                                  one Pod Security control.
                                properties:
                                  controlName:
                                    description: ControlName is the control's name
                                      in the Pod Security Standards.
                                    enum:
                                    - HostProcess
                                    - Host Namespaces
                                    - Privileged Containers
                                    - Capabilities
                                    - HostPath Volumes
                                    - Host Ports
                                    - AppArmor
                                    - SELinux
                                    - /proc Mount Type
                                    - Seccomp
                                    - Sysctls
                                    - Volume Types
                                    - Privilege Escalation
                                    - Running as Non-root
                                    - Running as Non-root user
                                    type: string
                                  images:
                                    description: Images pick containers. Without them,
                                      the Pod's own fields are meant.
                                    items:
                                      type: string
                                    type: array
                                  restrictedField:
                                    description: RestrictedField picks the findings
                                      on one field.
                                    type: string
                                  values:
                                    description: Values are those that restrictedField
                                      may have.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - controlName
                                type: object
                              type: array
                            level:
                              description: Level is the standard to meet.
                              enum:
                              - privileged
                              - baseline
                              - restricted
                              type: string
                            version:
                              description: Version is latest (the default), or a Kubernetes
                                release such as v1.32.
                              pattern: ^(latest|v1\.[0-9]+)$
                              type: string
                          type: object
                      type: object
                    verifyImages:
                      description: VerifyImages checks image signatures and attestations.
                      items:
                        description: ImageVerification checks the signatures and attestations
                          of images.
                        properties:
                          additionalExtensions:
                            additionalProperties:
                              type: string
                            description: |-
                              AdditionalExtensions is the older form of an attestor's
                              keyless.additionalExtensions.
                            type: object
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations is the older form of an attestor's
                              annotations.
                            type: object
                          attestations:
                            description: Attestations must be attached to the image.
                            items:
                              description: Attestation is a signed statement about
                                an image.
                              properties:
                                attestors:
                                  description: Attestors must have signed the statement.
                                  items:
                                    description: AttestorSet is a group of signers.
                                    properties:
                                      count:
                                        description: Count is how many entries must
                                          have signed. The default is all.
                                        format: int32
                                        minimum: 1
                                        type: integer
                                      entries:
                                        description: Entries are the signers.
                                        items:
                                          description: Attestor is one signer, or
                                            a nested set.
                                          properties:
                                            annotations:
                                              additionalProperties:
                                                type: string
                                              description: Annotations must be in
                                                the signature.
                                              type: object
                                            attestor:
                                              description: Attestor is a nested set
                                                of signers.
                                              x-kubernetes-preserve-unknown-fields: true
                                            certificates:
                                              description: Certificates identify the
                                                signer by certificate.
                                              properties:
                                                cert:
                                                  description: Certificate is the
                                                    signer's, in PEM.
                                                  type: string
                                                certChain:
                                                  description: CertificateChain vouches
                                                    for the signer, in PEM.
                                                  type: string
                                                ctlog:
                                                  description: CTLog is the log of
                                                    certificates.
                                                  properties:
                                                    ignoreSCT:
                                                      description: IgnoreSCT leaves
                                                        the certificate's timestamp
                                                        unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    tsaCertChain:
                                                      description: TSACertChain vouches
                                                        for the timestamp authority,
                                                        in PEM.
                                                      type: string
                                                  type: object
                                                rekor:
                                                  description: Rekor is the log of
                                                    signatures.
                                                  properties:
                                                    ignoreTlog:
                                                      description: IgnoreTlog leaves
                                                        the log unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    url:
                                                      description: URL is the log's
                                                        address.
                                                      type: string
                                                  type: object
                                              type: object
                                            keyless:
                                              description: Keyless identifies the
                                                signer by OIDC identity.
                                              properties:
                                                additionalExtensions:
                                                  additionalProperties:
                                                    type: string
                                                  description: AdditionalExtensions
                                                    must be in the signer's certificate.
                                                  type: object
                                                ctlog:
                                                  description: CTLog is the log of
                                                    certificates.
                                                  properties:
                                                    ignoreSCT:
                                                      description: IgnoreSCT leaves
                                                        the certificate's timestamp
                                                        unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    tsaCertChain:
                                                      description: TSACertChain vouches
                                                        for the timestamp authority,
                                                        in PEM.
                                                      type: string
                                                  type: object
                                                issuer:
                                                  description: Issuer is the identity's
                                                    issuer.
                                                  type: string
                                                issuerRegExp:
                                                  description: IssuerRegExp matches
                                                    the issuer.
                                                  type: string
                                                rekor:
                                                  description: Rekor is the log of
                                                    signatures.
                                                  properties:
                                                    ignoreTlog:
                                                      description: IgnoreTlog leaves
                                                        the log unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    url:
                                                      description: URL is the log's
                                                        address.
                                                      type: string
                                                  type: object
                                                roots:
                                                  description: Roots are the trusted
                                                    PEM certificates.
                                                  type: string
                                                subject:
                                                  description: Subject is the identity.
                                                  type: string
                                                subjectRegExp:
                                                  description: SubjectRegExp matches
                                                    the identity.
                                                  type: string
                                              type: object
                                            keys:
                                              description: Keys identify the signer
                                                by public key.
                                              properties:
                                                ctlog:
                                                  description: CTLog is the log of
                                                    certificates.
                                                  properties:
                                                    ignoreSCT:
                                                      description: IgnoreSCT leaves
                                                        the certificate's timestamp
                                                        unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    tsaCertChain:
                                                      description: TSACertChain vouches
                                                        for the timestamp authority,
                                                        in PEM.
                                                      type: string
                                                  type: object
                                                kms:
                                                  description: KMS is the URI of a
                                                    key in a key management service.
                                                  type: string
                                                publicKeys:
                                                  description: PublicKeys are PEM
                                                    keys.
                                                  type: string
                                                rekor:
                                                  description: Rekor is the log of
                                                    signatures.
                                                  properties:
                                                    ignoreTlog:
                                                      description: IgnoreTlog leaves
                                                        the log unchecked.
                                                      type: boolean
                                                    pubkey:
                                                      description: PubKey is the log's
                                                        PEM key.
                                                      type: string
                                                    url:
                                                      description: URL is the log's
                                                        address.
                                                      type: string
                                                  type: object
                                                secret:
                                                  description: Secret holds the key.
                                                  properties:
                                                    name:
                                                      description: Name is the Secret's
                                                        name.
                                                      type: string
                                                    namespace:
                                                      description: Namespace is the
                                                        Secret's namespace.
                                                      type: string
                                                  required:
                                                  - name
                                                  - namespace
                                                  type: object
                                                signatureAlgorithm:
                                                  default: sha256
                                                  description: SignatureAlgorithm
                                                    is the older form of the attestor's.
                                                  type: string
                                              type: object
                                            repository:
                                              description: Repository holds this signer's
                                                signatures.
                                              type: string
                                            signatureAlgorithm:
                                              default: sha256
                                              description: SignatureAlgorithm is the
                                                signature's hash function.
                                              type: string
                                          type: object
                                        type: array
                                    type: object
                                  type: array
                                conditions:
                                  description: Conditions are a list of {any, all}
                                    blocks that the statement must meet.
                                  x-kubernetes-preserve-unknown-fields: true
                                name:
                                  description: Name is the variable that holds the
                                    statement.
                                  type: string
                                predicateType:
                                  description: PredicateType is the older form of
                                    type.
                                  type: string
                                type:
                                  description: Type is the statement's type.
                                  type: string
                              type: object
                            type: array
                          attestors:
                            description: Attestors must have signed the image.
                            items:
                              description: AttestorSet is a group of signers.
                              properties:
                                count:
                                  description: Count is how many entries must have
                                    signed. The default is all.
                                  format: int32
                                  minimum: 1
                                  type: integer
                                entries:
                                  description: Entries are the signers.
                                  items:
                                    description: Attestor is one signer, or a nested
                                      set.
                                    properties:
                                      annotations:
                                        additionalProperties:
                                          type: string
                                        description: Annotations must be in the signature.
                                        type: object
                                      attestor:
                                        description: Attestor is a nested set of signers.
                                        x-kubernetes-preserve-unknown-fields: true
                                      certificates:
                                        description: Certificates identify the signer
                                          by certificate.
                                        properties:
                                          cert:
                                            description: Certificate is the signer's,
                                              in PEM.
                                            type: string
                                          certChain:
                                            description: CertificateChain vouches
                                              for the signer, in PEM.
                                            type: string
                                          ctlog:
                                            description: CTLog is the log of certificates.
                                            properties:
                                              ignoreSCT:
                                                description: IgnoreSCT leaves the
                                                  certificate's timestamp unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              tsaCertChain:
                                                description: TSACertChain vouches
                                                  for the timestamp authority, in
                                                  PEM.
                                                type: string
                                            type: object
                                          rekor:
                                            description: Rekor is the log of signatures.
                                            properties:
                                              ignoreTlog:
                                                description: IgnoreTlog leaves the
                                                  log unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              url:
                                                description: URL is the log's address.
                                                type: string
                                            type: object
                                        type: object
                                      keyless:
                                        description: Keyless identifies the signer
                                          by OIDC identity.
                                        properties:
                                          additionalExtensions:
                                            additionalProperties:
                                              type: string
                                            description: AdditionalExtensions must
                                              be in the signer's certificate.
                                            type: object
                                          ctlog:
                                            description: CTLog is the log of certificates.
                                            properties:
                                              ignoreSCT:
                                                description: IgnoreSCT leaves the
                                                  certificate's timestamp unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              tsaCertChain:
                                                description: TSACertChain vouches
                                                  for the timestamp authority, in
                                                  PEM.
                                                type: string
                                            type: object
                                          issuer:
                                            description: Issuer is the identity's
                                              issuer.
                                            type: string
                                          issuerRegExp:
                                            description: IssuerRegExp matches the
                                              issuer.
                                            type: string
                                          rekor:
                                            description: Rekor is the log of signatures.
                                            properties:
                                              ignoreTlog:
                                                description: IgnoreTlog leaves the
                                                  log unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              url:
                                                description: URL is the log's address.
                                                type: string
                                            type: object
                                          roots:
                                            description: Roots are the trusted PEM
                                              certificates.
                                            type: string
                                          subject:
                                            description: Subject is the identity.
                                            type: string
                                          subjectRegExp:
                                            description: SubjectRegExp matches the
                                              identity.
                                            type: string
                                        type: object
                                      keys:
                                        description: Keys identify the signer by public
                                          key.
                                        properties:
                                          ctlog:
                                            description: CTLog is the log of certificates.
                                            properties:
                                              ignoreSCT:
                                                description: IgnoreSCT leaves the
                                                  certificate's timestamp unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              tsaCertChain:
                                                description: TSACertChain vouches
                                                  for the timestamp authority, in
                                                  PEM.
                                                type: string
                                            type: object
                                          kms:
                                            description: KMS is the URI of a key in
                                              a key management service.
                                            type: string
                                          publicKeys:
                                            description: PublicKeys are PEM keys.
                                            type: string
                                          rekor:
                                            description: Rekor is the log of signatures.
                                            properties:
                                              ignoreTlog:
                                                description: IgnoreTlog leaves the
                                                  log unchecked.
                                                type: boolean
                                              pubkey:
                                                description: PubKey is the log's PEM
                                                  key.
                                                type: string
                                              url:
                                                description: URL is the log's address.
                                                type: string
                                            type: object
                                          secret:
                                            description: Secret holds the key.
                                            properties:
                                              name:
                                                description: Name is the Secret's
                                                  name.
                                                type: string
                                              namespace:
                                                description: Namespace is the Secret's
                                                  namespace.
                                                type: string
                                            required:
                                            - name
                                            - namespace
                                            type: object
                                          signatureAlgorithm:
                                            default: sha256
                                            description: SignatureAlgorithm is the
                                              older form of the attestor's.
                                            type: string
                                        type: object
                                      repository:
                                        description: Repository holds this signer's
                                          signatures.
                                        type: string
                                      signatureAlgorithm:
                                        default: sha256
                                        description: SignatureAlgorithm is the signature's
                                          hash function.
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            type: array
                          cosignOCI11:
                            description: CosignOCI11 finds signatures as OCI 1.1 referrers.
                            type: boolean
                          failureAction:
                            description: FailureAction says whether a violation denies
                              the request.
                            enum:
                            - Audit
                            - Enforce
                            type: string
                          image:
                            description: Image is the older form of imageReferences.
                            type: string
                          imageReferences:
                            description: ImageReferences pick the images to check.
                            items:
                              type: string
                            type: array
                          imageRegistryCredentials:
                            description: ImageRegistryCredentials say how to log in.
                            properties:
                              allowInsecureRegistry:
                                description: AllowInsecureRegistry permits a registry
                                  without trusted TLS.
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
                          issuer:
                            description: Issuer is the older form of an attestor's
                              keyless.issuer.
                            type: string
                          key:
                            description: Key is the older form of an attestor's keys.publicKeys.
                            type: string
                          mutateDigest:
                            default: true
                            description: MutateDigest pins the image to its digest.
                            type: boolean
                          repository:
                            description: Repository holds the signatures, if the image's
                              own does not.
                            type: string
                          required:
                            default: true
                            description: Required demands that each picked image was
                              verified.
                            type: boolean
                          roots:
                            description: Roots is the older form of an attestor's
                              keyless.roots.
                            type: string
                          skipImageReferences:
                            description: SkipImageReferences pick images to leave
                              out.
                            items:
                              type: string
                            type: array
                          subject:
                            description: Subject is the older form of an attestor's
                              keyless.subject.
                            type: string
                          type:
                            description: Type is the signature format.
                            enum:
                            - Cosign
                            - SigstoreBundle
                            - Notary
                            type: string
                          useCache:
                            default: true
                            description: UseCache reuses earlier verifications.
                            type: boolean
                          validate:
                            description: Validate tests several attestations together.
                            properties:
                              deny:
                                description: Deny fails the rule when its conditions
                                  hold.
                                properties:
                                  conditions:
                                    description: Conditions are {any, all}, or a list
                                      meaning all.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              message:
                                description: Message explains a violation.
                                type: string
                            type: object
                          verifyDigest:
                            default: true
                            description: VerifyDigest requires a digest.
                            type: boolean
                        type: object
                      type: array
                  required:
                  - match
                  - name
                  type: object
                type: array
              schemaValidation:
                description: SchemaValidation is obsolete, and has no effect.
                type: boolean
              useServerSideApply:
                description: UseServerSideApply makes generate rules write with server-side
                  apply.
                type: boolean
              validationFailureAction:
                default: Audit
                description: ValidationFailureAction applies to validate rules that
                  have no failureAction.
                enum:
                - audit
                - enforce
                - Audit
                - Enforce
                type: string
              validationFailureActionOverrides:
                description: |-
                  ValidationFailureActionOverrides is the older form of
                  validate.failureActionOverrides.
                items:
                  description: ValidationFailureActionOverride sets the failure action
                    for some namespaces.
                  properties:
                    action:
                      description: Action is the failure action in those namespaces.
                      enum:
                      - audit
                      - enforce
                      - Audit
                      - Enforce
                      type: string
                    namespaceSelector:
                      description: NamespaceSelector picks namespaces by label.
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
                    namespaces:
                      description: Namespaces are names, with * and ? as wildcards.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              webhookConfiguration:
                description: WebhookConfiguration tunes the webhook that serves the
                  policy.
                properties:
                  failurePolicy:
                    description: FailurePolicy says whether an error refuses the request.
                      The default is Fail.
                    enum:
                    - Ignore
                    - Fail
                    type: string
                  matchConditions:
                    description: MatchConditions are CEL expressions that must all
                      be true for the policy to apply.
                    items:
                      description: MatchCondition represents a condition which must
                        by fulfilled for a request to be sent to a webhook.
                      properties:
                        expression:
                          description: expression represents the expression which
                            will be evaluated by CEL. Must evaluate to bool.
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
                  timeoutSeconds:
                    description: TimeoutSeconds is how long the API server waits,
                      from 1 to 30. The default is 10.
                    format: int32
                    type: integer
                type: object
              webhookTimeoutSeconds:
                description: WebhookTimeoutSeconds is the older form of webhookConfiguration.timeoutSeconds.
                format: int32
                type: integer
            type: object
          status:
            description: Status says whether the policy is in force, and what it has
              done.
            properties:
              autogen:
                description: Autogen holds the rules derived for Pod controllers.
                properties:
                  rules:
                    description: Rules are the derived rules, in full.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              averageExecutionTime:
                description: AverageExecutionTime is the mean time of an evaluation,
                  such as 12.5µs.
                type: string
              conditions:
                description: |-
                  Conditions hold Ready, which is true when a request sent now is judged by the
                  policy.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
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
                      description: status of the condition, one of True, False, Unknown.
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
              ready:
                description: Ready is obsolete. See conditions.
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
                description: RuleStatus has the counts of each rule that has been
                  evaluated.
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
              rulecount:
                description: RuleCount counts the written rules by type.
                properties:
                  generate:
                    description: Generate is the number of generate rules.
                    type: integer
                  mutate:
                    description: Mutate is the number of mutate rules, with or without
                      targets.
                    type: integer
                  validate:
                    description: Validate is the number of validate rules.
                    type: integer
                  verifyimages:
                    description: VerifyImages is the number of verifyImages rules.
                    type: integer
                required:
                - generate
                - mutate
                - validate
                - verifyimages
                type: object
              rulesAppliedCount:
                description: RulesAppliedCount is how often a rule passed, or did
                  its work.
                format: int64
                type: integer
              rulesFailedCount:
                description: RulesFailedCount is how often a rule ended in an error.
                format: int64
                type: integer
              validatingadmissionpolicy:
                description: ValidatingAdmissionPolicy says whether one was made from
                  the policy.
                properties:
                  generated:
                    description: Generated is true if one was made.
                    type: boolean
                  message:
                    description: Message says why not.
                    type: string
                required:
                - generated
                - message
                type: object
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
