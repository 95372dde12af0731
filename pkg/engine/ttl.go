package engine

import (
	"errors"
	"fmt"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

const (
	// TTLLabel says when an object is to be deleted.
	TTLLabel = "cleanup.kyverno.io/ttl"
	// PropagationAnnotation says what becomes of that object's dependents.
	PropagationAnnotation = "cleanup.kyverno.io/propagation-policy"
)

// checkTTL refuses a change by which a namespaced policy would have an object deleted.
// The write is made with the requester's rights or with Sluice's, and the policy's author
// may have neither. It looks at the outcome, so it does not matter how a key was computed.
func (p *Program) checkTTL(before, after value.Value) error {
	if p.Key.Namespace == "" {
		return nil
	}
	if key := changedTTLKey(before, after); key != "" {
		return fmt.Errorf("a policy in namespace %s cannot change %s, which has objects deleted: use a cluster-wide policy, or one that deletes", p.Key.Namespace, key)
	}
	return nil
}

// changedTTLKey returns the TTL label if after sets it anew, or else its annotation if
// that differs. Templates count too, since controllers copy their metadata to objects.
func changedTTLKey(before, after value.Value) string {
	if label := after.At("metadata", "labels", TTLLabel); !label.IsNull() && !value.Equal(label, before.At("metadata", "labels", TTLLabel)) {
		return TTLLabel
	}
	if !value.Equal(after.At("metadata", "annotations", PropagationAnnotation), before.At("metadata", "annotations", PropagationAnnotation)) {
		return PropagationAnnotation
	}
	for _, member := range after.Members() {
		if key := changedTTLKey(before.At(member.Key), member.Value); key != "" {
			return key
		}
	}
	earlier := before.Items()
	for i, item := range after.Items() {
		var was value.Value
		if i < len(earlier) {
			was = earlier[i]
		}
		if key := changedTTLKey(was, item); key != "" {
			return key
		}
	}
	return ""
}

// withoutTTL leaves out the generated objects that checkTTL refuses, and says why. They
// might be written over objects that exist already.
func (p *Program) withoutTTL(objects []Generated) ([]Generated, error) {
	if p.Key.Namespace == "" {
		return objects, nil
	}
	var errs []error
	objects = slices.DeleteFunc(objects, func(generated Generated) bool {
		object, err := fromUnstructured(generated.Object)
		if err == nil {
			err = p.checkTTL(value.Value{}, object)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", generated.Object.GetKind(), generated.Object.GetName(), err))
		}
		return err != nil
	})
	return objects, errors.Join(errs...)
}
