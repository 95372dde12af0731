package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Selection narrows the inventories. The zero value selects all.
type Selection struct {
	labels labels.Set
	// kind is the trigger's kind, in upper or lower case.
	kind string
}

// Select parses a policy, as [NAMESPACE/]NAME, and a trigger, as
// KIND/[NAMESPACE/]NAME. Either may be empty, and a namespace left out is any.
func Select(policy, trigger string) (Selection, error) {
	s := Selection{labels: labels.Set{}}
	narrow := func(path []string, namespaceLabel, nameLabel string) bool {
		if len(path) == 0 || len(path) > 2 || slices.Contains(path, "") {
			return false
		}
		s.labels[nameLabel] = records.LabelValue(path[len(path)-1])
		if len(path) == 2 {
			s.labels[namespaceLabel] = records.LabelValue(path[0])
		}
		return true
	}
	if policy != "" && !narrow(strings.Split(policy, "/"), sluicev1.LabelPolicyNamespace, sluicev1.LabelPolicyName) {
		return s, fmt.Errorf("--policy must be NAME or NAMESPACE/NAME, not %q", policy)
	}
	path := strings.Split(trigger, "/")
	s.kind = path[0]
	if trigger != "" && (s.kind == "" || !narrow(path[1:], sluicev1.LabelTriggerNamespace, sluicev1.LabelTriggerName)) {
		return s, fmt.Errorf("--trigger must be KIND/NAME or KIND/NAMESPACE/NAME, not %q", trigger)
	}
	return s, nil
}

func (s *Session) inventories(ctx context.Context, selection Selection) iter.Seq2[sluicev1.InventorySpec, error] {
	return func(yield func(sluicev1.InventorySpec, error) bool) {
		for spec, err := range s.inspector.Inventories(ctx, selection.labels) {
			if (err != nil || selection.kind == "" || strings.EqualFold(selection.kind, spec.Trigger.Kind)) && !yield(spec, err) {
				return
			}
		}
	}
}

// Presence is what a live read finds under a recorded object's name.
type Presence string

// The values of Presence.
const (
	Present     Presence = "Present"
	Terminating Presence = "Terminating"
	Missing     Presence = "Missing"
	// Replaced is another object of the same name.
	Replaced   Presence = "Replaced"
	Unreadable Presence = "Unreadable"
)

// GeneratedObject is an object that is in an inventory.
type GeneratedObject struct {
	Policy      sluicev1.PolicyReference  `json:"policy"`
	Rule        string                    `json:"rule"`
	Trigger     sluicev1.ObjectReference  `json:"trigger"`
	Object      sluicev1.ObjectReference  `json:"object"`
	Source      *sluicev1.ObjectReference `json:"source,omitempty"`
	Preexisting bool                      `json:"preexisting,omitempty"`
	Recorded    sluicev1.EntryState       `json:"recorded"`
	Live        Presence                  `json:"live"`
	Message     string                    `json:"message,omitempty"`
}

// Inventory lists what Sluice has made, by policy, trigger and object.
func (s *Session) Inventory(ctx context.Context, selection Selection) ([]GeneratedObject, error) {
	entries := func(yield func(GeneratedObject, error) bool) {
		for spec, err := range s.inventories(ctx, selection) {
			if err != nil && !yield(GeneratedObject{}, err) {
				return
			}
			for _, e := range spec.Objects {
				if !yield(GeneratedObject{
					Policy: spec.Policy, Rule: e.Rule, Trigger: spec.Trigger, Object: e.ObjectReference,
					Source: e.Source, Preexisting: e.Preexisting, Recorded: e.State, Message: e.Message,
				}, nil) {
					return
				}
			}
		}
	}
	all := []GeneratedObject{}
	errs := inParallel(s, "objects read", entries, func(made GeneratedObject) GeneratedObject {
		var err error
		if made.Live, err = s.presence(ctx, made.Object); err != nil {
			made.Message = err.Error()
		}
		return made
	}, func(made GeneratedObject) { all = append(all, made) })
	slices.SortFunc(all, func(a, b GeneratedObject) int {
		return cmp.Or(comparePolicies(a.Policy, b.Policy), compareObjects(a.Trigger, b.Trigger), compareObjects(a.Object, b.Object), cmp.Compare(a.Rule, b.Rule))
	})
	return all, errors.Join(errs...)
}

// presence reads only metadata, so no Secret's content is fetched.
func (s *Session) presence(ctx context.Context, object sluicev1.ObjectReference) (Presence, error) {
	var live *metav1.PartialObjectMetadata
	resource, err := s.client.ResourceFor(ctx, object.APIVersion, object.Kind)
	if err == nil {
		live, err = s.client.Metadata().Resource(resource.Resource).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return Missing, nil
	case err != nil:
		return Unreadable, err
	case object.UID != "" && live.UID != object.UID:
		return Replaced, nil
	case live.DeletionTimestamp != nil:
		return Terminating, nil
	}
	return Present, nil
}

// Key returns a recorded policy's key.
func Key(policy sluicev1.PolicyReference) engine.Key {
	return engine.Key{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}
}

func comparePolicies(a, b sluicev1.PolicyReference) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}
