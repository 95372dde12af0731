---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: clustercleanuppolicies.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: ClusterCleanupPolicy
    listKind: ClusterCleanupPolicyList
    plural: clustercleanuppolicies
    shortNames:
    - ccleanpol
    singular: clustercleanuppolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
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
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: ClusterCleanupPolicy deletes objects on a schedule, anywhere
          in the cluster.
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
                description: 'Conditions must hold for an object to be deleted: {any,
                  all}. The object is the variable target.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              context:
                description: Context declares variables, which are computed anew for
                  each object.
                items:
                  description: ContextEntry declares a variable. It has exactly one
                    source.
                  properties:
                    apiCall:
                      description: APICall gives the response of the API server or
                        of a service.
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
                          description: Service is called instead of the API server.
                          properties:
                            caBundle:
                              description: CABundle holds the PEM certificates that
                                vouch for the service.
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
                          description: URLPath is a path on the API server, with an
                            optional query.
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
                      description: ImageRegistry gives an image's manifest and configuration.
                      properties:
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
                          description: Default is the value when jmesPath fails or
                            gives null.
                          x-kubernetes-preserve-unknown-fields: true
                        jmesPath:
                          description: JMESPath is evaluated against value if there
                            is one, else against all variables.
                          type: string
                        value:
                          description: Value is any JSON.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                  required:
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
              exclude:
                description: Exclude picks the objects that stay.
                properties:
                  all:
                    description: All holds when each of its filters does.
                    items:
                      description: ResourceFilter holds when each field that it sets
                        does.
                      properties:
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources describes the object and the operation.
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
                    type: array
                  any:
                    description: Any holds when one of its filters does.
                    items:
                      description: ResourceFilter holds when each field that it sets
                        does.
                      properties:
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources describes the object and the operation.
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
                    type: array
                type: object
              match:
                description: Match picks the objects to judge.
                properties:
                  all:
                    description: All holds when each of its filters does.
                    items:
                      description: ResourceFilter holds when each field that it sets
                        does.
                      properties:
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources describes the object and the operation.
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
                    type: array
                  any:
                    description: Any holds when one of its filters does.
                    items:
                      description: ResourceFilter holds when each field that it sets
                        does.
                      properties:
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources describes the object and the operation.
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
                    type: array
                type: object
              schedule:
                description: Schedule says when the policy runs, in cron format and
                  in UTC.
                type: string
            required:
            - match
            - schedule
            type: object
          status:
            description: Status says whether the policy is in force, and what its
              last run did.
            properties:
              conditions:
                description: Conditions hold Ready, which is true when the policy
                  will run as scheduled.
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
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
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
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    deprecated: true
    name: v2beta1
    schema:
      openAPIV3Schema:
        description: ClusterCleanupPolicy deletes objects on a schedule, anywhere
          in the cluster.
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
                description: 'Conditions must hold for an object to be deleted: {any,
                  all}. The object is the variable target.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              context:
                description: Context declares variables, which are computed anew for
                  each object.
                items:
                  description: ContextEntry declares a variable. It has exactly one
                    source.
                  properties:
                    apiCall:
                      description: APICall gives the response of the API server or
                        of a service.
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
                          description: Service is called instead of the API server.
                          properties:
                            caBundle:
                              description: CABundle holds the PEM certificates that
                                vouch for the service.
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
                          description: URLPath is a path on the API server, with an
                            optional query.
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
                      description: ImageRegistry gives an image's manifest and configuration.
                      properties:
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
                          description: Default is the value when jmesPath fails or
                            gives null.
                          x-kubernetes-preserve-unknown-fields: true
                        jmesPath:
                          description: JMESPath is evaluated against value if there
                            is one, else against all variables.
                          type: string
                        value:
                          description: Value is any JSON.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                  required:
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
              exclude:
                description: Exclude picks the objects that stay.
                properties:
                  all:
                    description: All holds when each of its filters does.
                    items:
                      description: ResourceFilter holds when each field that it sets
                        does.
                      properties:
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources describes the object and the operation.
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
                    type: array
                  any:
                    description: Any holds when one of its filters does.
                    items:
                      description: ResourceFilter holds when each field that it sets
                        does.
                      properties:
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources describes the object and the operation.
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
                    type: array
                type: object
              match:
                description: Match picks the objects to judge.
                properties:
                  all:
                    description: All holds when each of its filters does.
                    items:
                      description: ResourceFilter holds when each field that it sets
                        does.
                      properties:
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources describes the object and the operation.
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
                    type: array
                  any:
                    description: Any holds when one of its filters does.
                    items:
                      description: ResourceFilter holds when each field that it sets
                        does.
                      properties:
                        clusterRoles:
                          description: ClusterRoles are ClusterRoles bound to the
                            requester.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources describes the object and the operation.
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
                    type: array
                type: object
              schedule:
                description: Schedule says when the policy runs, in cron format and
                  in UTC.
                type: string
            required:
            - match
            - schedule
            type: object
          status:
            description: Status says whether the policy is in force, and what its
              last run did.
            properties:
              conditions:
                description: Conditions hold Ready, which is true when the policy
                  will run as scheduled.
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
