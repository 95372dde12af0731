package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Inventory lists what one policy has generated for one trigger.
//
// Its name follows from the names of the two, not from their UIDs, so a policy
// or trigger that is created again inherits it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=inventories,scope=Namespaced,categories=sluice
// +kubebuilder:printcolumn:name="POLICY",type=string,JSONPath=".spec.policy.name"
// +kubebuilder:printcolumn:name="KIND",type=string,JSONPath=".spec.trigger.kind"
// +kubebuilder:printcolumn:name="TRIGGER NAMESPACE",type=string,JSONPath=".spec.trigger.namespace"
// +kubebuilder:printcolumn:name="TRIGGER",type=string,JSONPath=".spec.trigger.name"
// +kubebuilder:printcolumn:name="OBJECTS",type=integer,JSONPath=".spec.count"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="POLICY NAMESPACE",type=string,JSONPath=".spec.policy.namespace",priority=1
type Inventory struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec InventorySpec `json:"spec"`
}

// InventoryList is a list of Inventory objects.
//
// +kubebuilder:object:root=true
type InventoryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Inventory `json:"items"`
}

// InventorySpec holds enough to repair or clean up without a request or the policy.
type InventorySpec struct {
	Policy PolicyReference `json:"policy"`
	// DefinitionUID is that of the policy kind's CRD, if known. It tells a deleted policy from one that vanished with its CRD.
	DefinitionUID types.UID       `json:"definitionUID,omitempty"`
	Trigger       ObjectReference `json:"trigger"`
	// Rules are those that the trigger has fired, and not left since.
	Rules   []InventoryRule  `json:"rules,omitempty"`
	Objects []InventoryEntry `json:"objects,omitempty"`
	// Patches are the patches that cannot be repeated, and that have run for the trigger during an unfinished backfill.
	Patches []InventoryPatch `json:"patches,omitempty"`
	// Count is the number of objects, with those in parts.
	Count int32 `json:"count,omitempty"`
	// Parts counts the further Inventories, named NAME-REVISION-N from 1, that continue a long list of objects.
	Parts int32 `json:"parts,omitempty"`
	// Revision identifies the content of the parts, which never change.
	Revision string `json:"revision,omitempty"`
}

// InventoryPatch records that a backfill has no more to do for one mutate-existing rule.
type InventoryPatch struct {
	Rule string `json:"rule"`
	// ID identifies the generation of the policy, and the trigger's UID.
	ID string `json:"id"`
}

// InventoryRule records a rule as it was when it last ran for the trigger.
type InventoryRule struct {
	Name        string `json:"name"`
	Synchronize bool   `json:"synchronize,omitempty"`
	// Orphan leaves the objects behind when the rule or its policy goes.
	Orphan bool `json:"orphan,omitempty"`
	// Digest identifies the form of a synchronizing rule that was last rendered in full.
	Digest string `json:"digest,omitempty"`
	// Inherited says that the rule last ran under an earlier policy of the same name.
	Inherited bool `json:"inherited,omitempty"`
	// Detached says that the trigger was deleted or never stored, so that Request is all there is of it.
	Detached bool `json:"detached,omitempty"`
	// Request is the last one that fired a synchronizing rule.
	Request RetainedRequest `json:"request,omitzero,omitempty"`
	// Sources are what the rule copies, or would if they existed.
	Sources []InventorySource `json:"sources,omitempty"`
}

// InventorySource is one object to copy or, with no name, all that a selector picks.
type InventorySource struct {
	ObjectReference `json:",inline"`

	Selector string `json:"selector,omitempty"`
}

// InventoryEntry is one generated object. It has no UID until it is known to exist.
type InventoryEntry struct {
	ObjectReference `json:",inline"`

	Rule string `json:"rule"`
	// RuleIdentity changes when an edit makes the rule mean other objects.
	RuleIdentity string `json:"ruleIdentity,omitempty"`
	// TriggerUID tells apart triggers that had the same name.
	TriggerUID types.UID `json:"triggerUID,omitempty"`
	// State is Applied, Unknown, Failed, Deleting or Abandoning.
	State   EntryState `json:"state"`
	Message string     `json:"message,omitempty"`
	// Preexisting marks an object that was overwritten rather than made. It is never deleted.
	Preexisting bool `json:"preexisting,omitempty"`
	// Source is what the object is a copy of.
	Source *ObjectReference `json:"source,omitempty"`
	// Listed says that the source was picked from a list, and not named.
	Listed bool `json:"listed,omitempty"`
	// Digest covers what was rendered and what was stored. While it holds, there is nothing to write.
	Digest string `json:"digest,omitempty"`
	// Fingerprint is like Digest, and can be checked against a list. It is keyed, so it gives no Secret away.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Rendered says, of an entry without a digest, that the rule is known to have rendered this very object.
	Rendered bool `json:"rendered,omitempty"`
}

// EntryState is the last outcome for an object.
type EntryState string

// The states of an entry.
const (
	// EntryApplied is an object that was as its rule wants it.
	EntryApplied EntryState = "Applied"
	// EntryUnknown is an object whose write got no answer.
	EntryUnknown EntryState = "Unknown"
	// EntryFailed is an object that could not be brought up to date.
	EntryFailed EntryState = "Failed"
	// EntryDeleting is an object that is still to be deleted.
	EntryDeleting EntryState = "Deleting"
	// EntryAbandoning is an object whose labels are still to be removed.
	EntryAbandoning EntryState = "Abandoning"
)
