---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: policyexceptions.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: PolicyException
    listKind: PolicyExceptionList
    plural: policyexceptions
    shortNames:
    - polex
    singular: policyexception
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: |-
          PolicyException exempts objects from rules. Its own namespace does not limit
          which objects.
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
            description: Spec names the rules and the objects.
            properties:
              background:
                description: Background makes the exception count in scans too. The
                  default is true.
                type: boolean
              conditions:
                description: 'Conditions must hold as well: {any, all}, over the rule''s
                  variables.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              exceptions:
                description: Exceptions are the rules that do not apply.
                items:
                  description: Exception names rules of one policy.
                  properties:
                    policyName:
                      description: PolicyName is the name of a ClusterPolicy, or namespace/name
                        of a Policy.
                      type: string
                    ruleNames:
                      description: |-
                        RuleNames take * and ? as wildcards. The copies of a rule for Pod
                        controllers go by their own names.
                      items:
                        type: string
                      type: array
                  required:
                  - policyName
                  - ruleNames
                  type: object
                type: array
              match:
                description: Match picks the exempt objects, with any or all.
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
              podSecurity:
                description: PodSecurity limits the exception, for a podSecurity rule,
                  to these findings.
                items:
                  description: PodSecurityStandard picks findings of one Pod Security
                    control.
                  properties:
                    controlName:
                      description: ControlName is the control's name in the Pod Security
                        Standards.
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
                      description: Images pick containers. Without them, the Pod's
                        own fields are meant.
                      items:
                        type: string
                      type: array
                    restrictedField:
                      description: RestrictedField picks the findings on one field.
                      type: string
                    values:
                      description: Values are those that restrictedField may have.
                      items:
                        type: string
                      type: array
                  required:
                  - controlName
                  type: object
                type: array
            required:
            - exceptions
            - match
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
  - name: v2beta1
    schema:
      openAPIV3Schema:
        description: |-
          PolicyException exempts objects from rules. Its own namespace does not limit
          which objects.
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
            description: Spec names the rules and the objects.
            properties:
              background:
                description: Background makes the exception count in scans too. The
                  default is true.
                type: boolean
              conditions:
                description: 'Conditions must hold as well: {any, all}, over the rule''s
                  variables.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              exceptions:
                description: Exceptions are the rules that do not apply.
                items:
                  description: Exception names rules of one policy.
                  properties:
                    policyName:
                      description: PolicyName is the name of a ClusterPolicy, or namespace/name
                        of a Policy.
                      type: string
                    ruleNames:
                      description: |-
                        RuleNames take * and ? as wildcards. The copies of a rule for Pod
                        controllers go by their own names.
                      items:
                        type: string
                      type: array
                  required:
                  - policyName
                  - ruleNames
                  type: object
                type: array
              match:
                description: Match picks the exempt objects, with any or all.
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
              podSecurity:
                description: PodSecurity limits the exception, for a podSecurity rule,
                  to these findings.
                items:
                  description: PodSecurityStandard picks findings of one Pod Security
                    control.
                  properties:
                    controlName:
                      description: ControlName is the control's name in the Pod Security
                        Standards.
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
                      description: Images pick containers. Without them, the Pod's
                        own fields are meant.
                      items:
                        type: string
                      type: array
                    restrictedField:
                      description: RestrictedField picks the findings on one field.
                      type: string
                    values:
                      description: Values are those that restrictedField may have.
                      items:
                        type: string
                      type: array
                  required:
                  - controlName
                  type: object
                type: array
            required:
            - exceptions
            - match
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
