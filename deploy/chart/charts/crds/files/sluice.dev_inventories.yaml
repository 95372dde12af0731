---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: inventories.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Inventory
    listKind: InventoryList
    plural: inventories
    singular: inventory
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.policy.name
      name: POLICY
      type: string
    - jsonPath: .spec.trigger.kind
      name: KIND
      type: string
    - jsonPath: .spec.trigger.namespace
      name: TRIGGER NAMESPACE
      type: string
    - jsonPath: .spec.trigger.name
      name: TRIGGER
      type: string
    - jsonPath: .spec.count
      name: OBJECTS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.policy.namespace
      name: POLICY NAMESPACE
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Inventory lists what one policy has generated for one trigger.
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
            description: InventorySpec holds enough to repair or clean up without
              a request or the policy.
            properties:
              count:
                description: Count is the number of objects, with those in parts.
                format: int32
                type: integer
              definitionUID:
                description: DefinitionUID is that of the policy kind's CRD, if known.
                  It tells a deleted policy from one that vanished with its CRD.
                type: string
              objects:
                items:
                  description: InventoryEntry is one generated object. It has no UID
                    until it is known to exist.
                  properties:
                    apiVersion:
                      type: string
                    digest:
                      description: Digest covers what was rendered and what was stored.
                        While it holds, there is nothing to write.
                      type: string
                    fingerprint:
                      description: Fingerprint is like Digest, and can be checked
                        against a list. It is keyed, so it gives no Secret away.
                      type: string
                    kind:
                      type: string
                    listed:
                      description: Listed says that the source was picked from a list,
                        and not named.
                      type: boolean
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    preexisting:
                      description: Preexisting marks an object that was overwritten
                        rather than made. It is never deleted.
                      type: boolean
                    rendered:
                      description: Rendered says, of an entry without a digest, that
                        the rule is known to have rendered this very object.
                      type: boolean
                    rule:
                      type: string
                    ruleIdentity:
                      description: RuleIdentity changes when an edit makes the rule
                        mean other objects.
                      type: string
                    source:
                      description: Source is what the object is a copy of.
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
                          description: Subresource is set for a trigger that was a
                            request on one.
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
                    state:
                      description: State is Applied, Unknown, Failed, Deleting or
                        Abandoning.
                      type: string
                    subresource:
                      description: Subresource is set for a trigger that was a request
                        on one.
                      type: string
                    triggerUID:
                      description: TriggerUID tells apart triggers that had the same
                        name.
                      type: string
                    uid:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - rule
                  - state
                  type: object
                type: array
              parts:
                description: Parts counts the further Inventories, named NAME-REVISION-N
                  from 1, that continue a long list of objects.
                format: int32
                type: integer
              patches:
                description: Patches are the patches that cannot be repeated, and
                  that have run for the trigger during an unfinished backfill.
                items:
                  description: InventoryPatch records that a backfill has no more
                    to do for one mutate-existing rule.
                  properties:
                    id:
                      description: ID identifies the generation of the policy, and
                        the trigger's UID.
                      type: string
                    rule:
                      type: string
                  required:
                  - id
                  - rule
                  type: object
                type: array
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
              revision:
                description: Revision identifies the content of the parts, which never
                  change.
                type: string
              rules:
                description: Rules are those that the trigger has fired, and not left
                  since.
                items:
                  description: InventoryRule records a rule as it was when it last
                    ran for the trigger.
                  properties:
                    detached:
                      description: Detached says that the trigger was deleted or never
                        stored, so that Request is all there is of it.
                      type: boolean
                    digest:
                      description: Digest identifies the form of a synchronizing rule
                        that was last rendered in full.
                      type: string
                    inherited:
                      description: Inherited says that the rule last ran under an
                        earlier policy of the same name.
                      type: boolean
                    name:
                      type: string
                    orphan:
                      description: Orphan leaves the objects behind when the rule
                        or its policy goes.
                      type: boolean
                    request:
                      description: Request is the last one that fired a synchronizing
                        rule.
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
                    sources:
                      description: Sources are what the rule copies, or would if they
                        existed.
                      items:
                        description: InventorySource is one object to copy or, with
                          no name, all that a selector picks.
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          selector:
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
                    synchronize:
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
              trigger:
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
                    description: Subresource is set for a trigger that was a request
                      on one.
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
            required:
            - policy
            - trigger
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
