---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: globalcontextentries.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: GlobalContextEntry
    listKind: GlobalContextEntryList
    plural: globalcontextentries
    shortNames:
    - gctxentry
    singular: globalcontextentry
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
      type: string
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    name: v2
    schema:
      openAPIV3Schema:
        description: GlobalContextEntry is data that every replica keeps in memory
          for policies to read.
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
            description: Spec says where the data comes from.
            properties:
              apiCall:
                description: APICall gives the reply to a call, which is repeated
                  at an interval.
                properties:
                  data:
                    description: Data is sent as one JSON object.
                    items:
                      description: RequestData is one member of a request's body.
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
                  method:
                    default: GET
                    description: Method is the HTTP method.
                    enum:
                    - GET
                    - POST
                    type: string
                  refreshInterval:
                    default: 10m
                    description: RefreshInterval is the time between calls.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 10m
                      rule: duration(self) > duration('0s')
                  retryLimit:
                    default: 3
                    description: RetryLimit is how many retries may fail before the
                      last reply is no longer used.
                    minimum: 1
                    type: integer
                  service:
                    description: Service is called instead of the API server.
                    properties:
                      caBundle:
                        description: CABundle holds the PEM certificates that vouch
                          for the service.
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
                    description: URLPath is a path on the API server, with an optional
                      query.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: exactly one of urlPath and service is required
                  rule: (has(self.urlPath) && size(self.urlPath) > 0) != has(self.service)
                - message: data needs the method POST
                  rule: '!has(self.data) || size(self.data) == 0 || self.method ==
                    ''POST'''
              kubernetesResource:
                description: KubernetesResource gives an array of objects, which a
                  watch keeps current.
                properties:
                  group:
                    description: Group is empty for the core group.
                    type: string
                  namespace:
                    description: Namespace is empty for all namespaces, and for a
                      cluster-wide resource.
                    type: string
                  resource:
                    description: Resource is the plural name, such as deployments.
                    pattern: ^[a-z0-9][-a-z0-9.]*$
                    type: string
                  version:
                    description: Version is the API version within the group.
                    minLength: 1
                    type: string
                required:
                - resource
                - version
                type: object
              projections:
                description: Projections are computed when the data changes, rather
                  than for each request.
                items:
                  description: GlobalContextEntryProjection is a named part of an
                    entry's data.
                  properties:
                    jmesPath:
                      description: JMESPath is evaluated against the entry's data.
                      minLength: 1
                      type: string
                    name:
                      description: Name follows the entry's name and a dot in a globalReference.
                      minLength: 1
                      type: string
                  required:
                  - jmesPath
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: exactly one of kubernetesResource and apiCall is required
              rule: has(self.kubernetesResource) != has(self.apiCall)
          status:
            description: Status says whether the data is loaded.
            properties:
              conditions:
                description: Conditions hold Ready, which says why if the data is
                  not loaded.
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
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastRefreshTime:
                description: LastRefreshTime is when the entry last became ready.
                  Later refreshes write nothing.
                format: date-time
                type: string
              ready:
                description: Ready repeats the condition of that name.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
      type: string
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    name: v2alpha1
    schema:
      openAPIV3Schema:
        description: GlobalContextEntry is data that every replica keeps in memory
          for policies to read.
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
            description: Spec says where the data comes from.
            properties:
              apiCall:
                description: APICall gives the reply to a call, which is repeated
                  at an interval.
                properties:
                  data:
                    description: Data is sent as one JSON object.
                    items:
                      description: RequestData is one member of a request's body.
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
                  method:
                    default: GET
                    description: Method is the HTTP method.
                    enum:
                    - GET
                    - POST
                    type: string
                  refreshInterval:
                    default: 10m
                    description: RefreshInterval is the time between calls.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 10m
                      rule: duration(self) > duration('0s')
                  retryLimit:
                    default: 3
                    description: RetryLimit is how many retries may fail before the
                      last reply is no longer used.
                    minimum: 1
                    type: integer
                  service:
                    description: Service is called instead of the API server.
                    properties:
                      caBundle:
                        description: CABundle holds the PEM certificates that vouch
                          for the service.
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
                    description: URLPath is a path on the API server, with an optional
                      query.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: exactly one of urlPath and service is required
                  rule: (has(self.urlPath) && size(self.urlPath) > 0) != has(self.service)
                - message: data needs the method POST
                  rule: '!has(self.data) || size(self.data) == 0 || self.method ==
                    ''POST'''
              kubernetesResource:
                description: KubernetesResource gives an array of objects, which a
                  watch keeps current.
                properties:
                  group:
                    description: Group is empty for the core group.
                    type: string
                  namespace:
                    description: Namespace is empty for all namespaces, and for a
                      cluster-wide resource.
                    type: string
                  resource:
                    description: Resource is the plural name, such as deployments.
                    pattern: ^[a-z0-9][-a-z0-9.]*$
                    type: string
                  version:
                    description: Version is the API version within the group.
                    minLength: 1
                    type: string
                required:
                - resource
                - version
                type: object
              projections:
                description: Projections are computed when the data changes, rather
                  than for each request.
                items:
                  description: GlobalContextEntryProjection is a named part of an
                    entry's data.
                  properties:
                    jmesPath:
                      description: JMESPath is evaluated against the entry's data.
                      minLength: 1
                      type: string
                    name:
                      description: Name follows the entry's name and a dot in a globalReference.
                      minLength: 1
                      type: string
                  required:
                  - jmesPath
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: exactly one of kubernetesResource and apiCall is required
              rule: has(self.kubernetesResource) != has(self.apiCall)
          status:
            description: Status says whether the data is loaded.
            properties:
              conditions:
                description: Conditions hold Ready, which says why if the data is
                  not loaded.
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
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastRefreshTime:
                description: LastRefreshTime is when the entry last became ready.
                  Later refreshes write nothing.
                format: date-time
                type: string
              ready:
                description: Ready repeats the condition of that name.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
      type: string
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    name: v2beta1
    schema:
      openAPIV3Schema:
        description: GlobalContextEntry is data that every replica keeps in memory
          for policies to read.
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
            description: Spec says where the data comes from.
            properties:
              apiCall:
                description: APICall gives the reply to a call, which is repeated
                  at an interval.
                properties:
                  data:
                    description: Data is sent as one JSON object.
                    items:
                      description: RequestData is one member of a request's body.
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
                  method:
                    default: GET
                    description: Method is the HTTP method.
                    enum:
                    - GET
                    - POST
                    type: string
                  refreshInterval:
                    default: 10m
                    description: RefreshInterval is the time between calls.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 10m
                      rule: duration(self) > duration('0s')
                  retryLimit:
                    default: 3
                    description: RetryLimit is how many retries may fail before the
                      last reply is no longer used.
                    minimum: 1
                    type: integer
                  service:
                    description: Service is called instead of the API server.
                    properties:
                      caBundle:
                        description: CABundle holds the PEM certificates that vouch
                          for the service.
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
                    description: URLPath is a path on the API server, with an optional
                      query.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: exactly one of urlPath and service is required
                  rule: (has(self.urlPath) && size(self.urlPath) > 0) != has(self.service)
                - message: data needs the method POST
                  rule: '!has(self.data) || size(self.data) == 0 || self.method ==
                    ''POST'''
              kubernetesResource:
                description: KubernetesResource gives an array of objects, which a
                  watch keeps current.
                properties:
                  group:
                    description: Group is empty for the core group.
                    type: string
                  namespace:
                    description: Namespace is empty for all namespaces, and for a
                      cluster-wide resource.
                    type: string
                  resource:
                    description: Resource is the plural name, such as deployments.
                    pattern: ^[a-z0-9][-a-z0-9.]*$
                    type: string
                  version:
                    description: Version is the API version within the group.
                    minLength: 1
                    type: string
                required:
                - resource
                - version
                type: object
              projections:
                description: Projections are computed when the data changes, rather
                  than for each request.
                items:
                  description: GlobalContextEntryProjection is a named part of an
                    entry's data.
                  properties:
                    jmesPath:
                      description: JMESPath is evaluated against the entry's data.
                      minLength: 1
                      type: string
                    name:
                      description: Name follows the entry's name and a dot in a globalReference.
                      minLength: 1
                      type: string
                  required:
                  - jmesPath
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: exactly one of kubernetesResource and apiCall is required
              rule: has(self.kubernetesResource) != has(self.apiCall)
          status:
            description: Status says whether the data is loaded.
            properties:
              conditions:
                description: Conditions hold Ready, which says why if the data is
                  not loaded.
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
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastRefreshTime:
                description: LastRefreshTime is when the entry last became ready.
                  Later refreshes write nothing.
                format: date-time
                type: string
              ready:
                description: Ready repeats the condition of that name.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
