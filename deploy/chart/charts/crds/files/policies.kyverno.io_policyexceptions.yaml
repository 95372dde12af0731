---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: policyexceptions.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    kind: PolicyException
    listKind: PolicyExceptionList
    plural: policyexceptions
    singular: policyexception
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: |-
          PolicyException exempts objects from policies of this group. Its own namespace
          does not limit which objects.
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
            description: Spec names the policies and the objects.
            properties:
              allowedValues:
                description: 'AllowedValues make the exception partial: the policy
                  runs, and reads them in exceptions.allowedValues.'
                items:
                  type: string
                type: array
              evaluationMode:
                description: 'EvaluationMode has no effect: the exception is evaluated
                  as its policy is.'
                type: string
              expiresAt:
                description: ExpiresAt is when the exception ceases to apply.
                format: date-time
                type: string
              images:
                description: 'Images make the exception partial: the policy runs,
                  and reads them in exceptions.allowedImages.'
                items:
                  type: string
                type: array
              matchConditions:
                description: MatchConditions must all hold for the exception to apply.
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
              policyRefs:
                description: PolicyRefs name the policies.
                items:
                  description: PolicyRef names a policy. For a namespaced kind, it
                    names those of all namespaces.
                  properties:
                    kind:
                      description: Kind is the policy's kind.
                      type: string
                    name:
                      description: Name is the policy's name.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              properties:
                additionalProperties:
                  type: string
                description: Properties are notes, such as a reason or a ticket.
                type: object
              reportResult:
                description: 'ReportResult is the result of an excepted policy: skip,
                  the default, or pass.'
                enum:
                - skip
                - pass
                type: string
            required:
            - policyRefs
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
  - deprecated: true
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PolicyException exempts objects from policies of this group. Its own namespace
          does not limit which objects.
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
            description: Spec names the policies and the objects.
            properties:
              allowedValues:
                description: 'AllowedValues make the exception partial: the policy
                  runs, and reads them in exceptions.allowedValues.'
                items:
                  type: string
                type: array
              evaluationMode:
                description: 'EvaluationMode has no effect: the exception is evaluated
                  as its policy is.'
                type: string
              expiresAt:
                description: ExpiresAt is when the exception ceases to apply.
                format: date-time
                type: string
              images:
                description: 'Images make the exception partial: the policy runs,
                  and reads them in exceptions.allowedImages.'
                items:
                  type: string
                type: array
              matchConditions:
                description: MatchConditions must all hold for the exception to apply.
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
              policyRefs:
                description: PolicyRefs name the policies.
                items:
                  description: PolicyRef names a policy. For a namespaced kind, it
                    names those of all namespaces.
                  properties:
                    kind:
                      description: Kind is the policy's kind.
                      type: string
                    name:
                      description: Name is the policy's name.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              properties:
                additionalProperties:
                  type: string
                description: Properties are notes, such as a reason or a ticket.
                type: object
              reportResult:
                description: 'ReportResult is the result of an excepted policy: skip,
                  the default, or pass.'
                enum:
                - skip
                - pass
                type: string
            required:
            - policyRefs
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          PolicyException exempts objects from policies of this group. Its own namespace
          does not limit which objects.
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
            description: Spec names the policies and the objects.
            properties:
              allowedValues:
                description: 'AllowedValues make the exception partial: the policy
                  runs, and reads them in exceptions.allowedValues.'
                items:
                  type: string
                type: array
              evaluationMode:
                description: 'EvaluationMode has no effect: the exception is evaluated
                  as its policy is.'
                type: string
              expiresAt:
                description: ExpiresAt is when the exception ceases to apply.
                format: date-time
                type: string
              images:
                description: 'Images make the exception partial: the policy runs,
                  and reads them in exceptions.allowedImages.'
                items:
                  type: string
                type: array
              matchConditions:
                description: MatchConditions must all hold for the exception to apply.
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
              policyRefs:
                description: PolicyRefs name the policies.
                items:
                  description: PolicyRef names a policy. For a namespaced kind, it
                    names those of all namespaces.
                  properties:
                    kind:
                      description: Kind is the policy's kind.
                      type: string
                    name:
                      description: Name is the policy's name.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              properties:
                additionalProperties:
                  type: string
                description: Properties are notes, such as a reason or a ticket.
                type: object
              reportResult:
                description: 'ReportResult is the result of an excepted policy: skip,
                  the default, or pass.'
                enum:
                - skip
                - pass
                type: string
            required:
            - policyRefs
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
