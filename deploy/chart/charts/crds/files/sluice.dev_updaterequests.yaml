---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: updaterequests.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: UpdateRequest
    listKind: UpdateRequestList
    plural: updaterequests
    shortNames:
    - ur
    singular: updaterequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.policy.name
      name: POLICY
      type: string
    - jsonPath: .spec.type
      name: TYPE
      type: string
    - jsonPath: .spec.triggers[0].kind
      name: FIRST KIND
      type: string
    - jsonPath: .spec.triggers[0].name
      name: FIRST TRIGGER
      type: string
    - jsonPath: .status.state
      name: STATE
      type: string
    - jsonPath: .status.done
      name: DONE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.message
      name: MESSAGE
      type: string
    - jsonPath: .spec.policy.namespace
      name: POLICY NAMESPACE
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: UpdateRequest is background work that admission accepted for
          one policy.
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
            description: Spec is the work. It is read once, so an edit has no effect.
            properties:
              policy:
                description: PolicyReference identifies a policy of any kind.
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    description: Namespace is empty for a cluster-wide policy.
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
              policyGeneration:
                description: PolicyGeneration is the generation that admission saw.
                  No older one carries out the work.
                format: int64
                type: integer
              triggers:
                description: Triggers are independent of each other.
                items:
                  description: Trigger is one admitted request. The write that it
                    asked for may never have happened.
                  properties:
                    admittedAt:
                      format: date-time
                      type: string
                    apiVersion:
                      type: string
                    cause:
                      description: Cause is set in the record of a failed pass that
                        had no request, such as a backfill or a repair. It then has
                        no operation.
                      type: string
                    change:
                      description: Change names fields that an UPDATE changes, with
                        a digest of their old values.
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    oldResourceVersion:
                      description: OldResourceVersion is the version that an UPDATE
                        or DELETE would replace.
                      type: string
                    operation:
                      description: Operation is the type of resource operation being
                        checked for admission control
                      type: string
                    ownWrite:
                      description: OwnWrite is the resource that was written, if Sluice
                        itself made the request.
                      type: string
                    request:
                      description: RetainedRequest is what rules read of an admission
                        request, and cannot fetch again.
                      properties:
                        fields:
                          description: Fields is JSON. It is stored as text, so that
                            the API server changes nothing in it.
                          type: string
                        secretKey:
                          description: SecretKey locates the values that came from
                            a Secret or are too large for Fields, in the Secret that
                            has this record's name.
                          type: string
                      type: object
                    retract:
                      description: Retract lists the synchronizing rules that the
                        trigger no longer fires.
                      items:
                        type: string
                      type: array
                    rules:
                      description: Rules are those that the request fired.
                      items:
                        type: string
                      type: array
                    subresource:
                      description: Subresource is set for a trigger that was a request
                        on one.
                      type: string
                    uid:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.
                      type: string
                    unstored:
                      description: Unstored marks a request that leaves nothing to
                        confirm it by, such as an exec.
                      type: boolean
                  required:
                  - admittedAt
                  - apiVersion
                  - kind
                  - operation
                  type: object
                minItems: 1
                type: array
              type:
                description: RequestType says which rules of a policy a request is
                  for.
                enum:
                - generate
                - mutate
                type: string
            required:
            - policy
            - triggers
            - type
            type: object
          status:
            description: Status says how far the work has come.
            properties:
              done:
                description: Done counts the triggers that are Completed or Skipped,
                  as in 3/4.
                type: string
              message:
                description: Message is that of the first trigger in that state.
                type: string
              state:
                description: State is the first of Failed, Pending, Completed and
                  Skipped that any trigger is in.
                type: string
              triggers:
                description: Triggers are in the order of spec.triggers. One that
                  is missing is Pending.
                items:
                  description: TriggerStatus is the state of one trigger's work.
                  properties:
                    attempts:
                      description: Attempts counts the times that the work was started.
                      format: int32
                      type: integer
                    generatedResources:
                      description: GeneratedResources is cut short if it is long.
                        The Inventory has them all.
                      items:
                        description: ObjectReference identifies an object.
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          subresource:
                            description: Subresource is set for a trigger that was
                              a request on one.
                            type: string
                          uid:
                            description: |-
                              UID is a type that holds unique ID values, including UUIDs.  Because we
                              don't ONLY use UUIDs, this is an alias to string.
                            type: string
                        required:
                        - apiVersion
                        - kind
                        type: object
                      type: array
                    message:
                      type: string
                    progress:
                      description: Progress is what a retry must not repeat.
                      items:
                        description: RuleProgress is what one rule has achieved for
                          a trigger whose work is unfinished.
                        properties:
                          done:
                            type: boolean
                          patched:
                            description: Patched holds the targets that succeeded,
                              each as UID or UID/subresource.
                            items:
                              type: string
                            type: array
                          rule:
                            type: string
                        required:
                        - rule
                        type: object
                      type: array
                    state:
                      description: State is Pending, Completed, Failed or Skipped.
                      type: string
                    stoppedAtGeneration:
                      description: StoppedAtGeneration marks work that was stopped
                        as a loop. A later generation of the policy resumes it.
                      format: int64
                      type: integer
                  required:
                  - state
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
