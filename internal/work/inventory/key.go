package inventory

import (
	"crypto/sha256"
	"strings"

	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Key is a policy and a trigger: the unit of work, and of an inventory. It holds
// no UID, so a trigger's deletion never races with its namesake's creation.
type Key struct {
	Policy                       engine.Key
	Group, Kind, Namespace, Name string
}

// KeyOf returns the key of a policy and a trigger.
func KeyOf(policy sluicev1.PolicyReference, trigger sluicev1.ObjectReference) Key {
	return Key{
		Policy: engine.Key{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name},
		Group:  engine.Ref(trigger).GroupVersionKind().Group,
		Kind:   trigger.Kind, Namespace: trigger.Namespace, Name: trigger.Name,
	}
}

// WholePolicy reports whether the key names no trigger, and so stands for work on the whole policy.
func (k Key) WholePolicy() bool { return k.Kind == "" }

// Trigger returns the kind, namespace and name of the key's trigger.
func (k Key) Trigger() engine.Ref {
	return engine.Ref{Kind: k.Kind, Namespace: k.Namespace, Name: k.Name}
}

// ObjectName is the name of the key's Inventory. Stored objects depend on it.
func (k Key) ObjectName() string {
	kind := strings.ToLower(k.Kind)
	return strings.TrimRight(kind[:min(len(kind), 30)], "-") + "-" +
		records.Hash(k.Policy.Kind, k.Policy.Namespace, k.Policy.Name, k.Group, k.Kind, k.Namespace, k.Name)
}

// Sum stands for a key in a large map, where the key itself would take seven times the memory.
type Sum [16]byte

// Sum is as unique as ObjectName.
func (k Key) Sum() Sum {
	sum := sha256.Sum256([]byte(strings.Join([]string{k.Policy.Kind, k.Policy.Namespace, k.Policy.Name, k.Group, k.Kind, k.Namespace, k.Name}, "\x00")))
	return Sum(sum[:])
}
