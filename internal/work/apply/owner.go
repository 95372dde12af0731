package apply

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Generated objects carry Kyverno's labels, so that either can take over from the other.
const (
	labelManagedBy = "app.kubernetes.io/managed-by"
	managedBy      = "kyverno"

	prefix               = "generate.kyverno.io/"
	labelPolicyName      = prefix + "policy-name"
	labelPolicyNamespace = prefix + "policy-namespace"
	labelRuleName        = prefix + "rule-name"
	labelTriggerUID      = prefix + "trigger-uid"
	labelTriggerName     = prefix + "trigger-name" // old releases of Kyverno wrote it in place of the UID
	labelSourceUID       = prefix + "source-uid"
	labelCloneSource     = prefix + "clone-source"
)

// Owner is the rule and trigger that an object is generated for.
type Owner struct {
	Policy  engine.Key
	Rule    string
	Trigger engine.Ref
}

// hasRuleLabels reports whether the owner's labels name its rule. Otherwise they name its trigger.
func (o Owner) hasRuleLabels() bool { return kinds.Of(o.Policy.Kind).Labels == kinds.RuleLabels }

// mark returns the labels that tell this owner's objects from all others.
// Those of a GeneratingPolicy name no rule.
func (o Owner) mark() labels.Set {
	set := labels.Set{
		labelManagedBy:       managedBy,
		labelPolicyName:      records.LabelValue(o.Policy.Name),
		labelPolicyNamespace: o.Policy.Namespace,
		labelTriggerUID:      records.LabelValue(string(o.Trigger.UID)),
	}
	if o.hasRuleLabels() {
		set[labelRuleName] = records.LabelValue(o.Rule)
	}
	return set
}

// selector returns the selector for those of the owner's objects that have a mark.
func (o Owner) selector(mark labels.Set) labels.Selector {
	if o.hasRuleLabels() {
		return labels.SelectorFromValidatedSet(mark)
	}
	// Kyverno gives these objects no policy-namespace, so Made has to test that.
	delete(mark, labelPolicyNamespace)
	noRule, _ := labels.NewRequirement(labelRuleName, selection.DoesNotExist, nil) // the key is valid
	return labels.SelectorFromValidatedSet(mark).Add(*noRule)
}

// Selector selects the objects that the owner's rule may have made, whatever
// their trigger. Made has the last word on each.
func (o Owner) Selector() labels.Selector {
	mark := o.mark()
	delete(mark, labelTriggerUID)
	return o.selector(mark)
}

// PolicySelector selects at least the objects that are labelled for any of a policy's rules.
func PolicySelector(policy engine.Key) labels.Selector {
	return labels.SelectorFromValidatedSet(labels.Set{labelPolicyName: records.LabelValue(policy.Name)})
}

// Made reports whether an object carries the labels of the owner's rule, whatever its trigger.
func (o Owner) Made(object metav1.Object) bool {
	set := labels.Set(object.GetLabels())
	namespace, named := set[labelPolicyNamespace]
	return (!named || namespace == o.Policy.Namespace) && o.Selector().Matches(set)
}

// labels returns all labels of an object. The source is nil unless it is a copy.
func (o Owner) labels(source *sluicev1.ObjectReference) labels.Set {
	set := o.mark()
	describe := func(role string, ref engine.Ref) {
		kind := ref.GroupVersionKind()
		for field, value := range map[string]string{
			"group": kind.Group, "version": kind.Version, "kind": kind.Kind, "namespace": ref.Namespace, "uid": string(ref.UID),
		} {
			set[prefix+role+"-"+field] = records.LabelValue(value)
		}
	}
	describe("trigger", o.Trigger)
	switch {
	case !o.hasRuleLabels():
		if set[labelTriggerName] = records.LabelValue(o.Trigger.Name); source != nil {
			set[labelSourceUID] = records.LabelValue(string(source.UID))
		}
	case source != nil:
		describe("source", engine.Ref(*source))
		set[labelCloneSource] = ""
	}
	return set
}

func (o Owner) marks(object metav1.Object) bool {
	uid, named := object.GetLabels()[labelTriggerUID]
	return named && uid == records.LabelValue(string(o.Trigger.UID)) && o.Made(object)
}

// wasHanded reports whether Sluice itself gave an object the owner's labels. It does
// so when another owner, which made the object again after a user had deleted it, lets go of it.
func (o Owner) wasHanded(object metav1.Object) bool {
	return o.marks(object) && !labelsWrittenAt(object).IsZero()
}

// generated reports whether an object carries the labels of any rule.
func generated(object metav1.Object) bool {
	set := object.GetLabels()
	return set[labelManagedBy] == managedBy && set[labelPolicyName] != ""
}

func preexisting(object metav1.Object) bool {
	_, marked := object.GetAnnotations()[sluicev1.AnnotationPreexisting]
	return marked
}

// longestCreate is by how much the write that creates an object can be older than the
// object. The API server dates the write before mutating admission, and the object after
// it. It gives the request 34 s at most, and records both times in whole seconds.
const longestCreate = 35 * time.Second

// labelsWrittenAt returns when Sluice last wrote an object on which it has set a
// rule's labels. The time is zero if somebody else set them, as in a user's copy:
// the API server credits each field of a new object to whoever created it. A restore
// may put the original's managedFields back, so a write from before the object does not count.
func labelsWrittenAt(object metav1.Object) time.Time {
	earliest := object.GetCreationTimestamp().Add(-longestCreate)
	for _, entry := range object.GetManagedFields() {
		if bySluice(entry) && wroteLabels(entry) && !entry.Time.Time.Before(earliest) {
			return entry.Time.Time
		}
	}
	return time.Time{}
}

func bySluice(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == updateManager || entry.Manager == applyManager
}

// wroteLabels reports whether a manager set a rule's labels, at a known time.
func wroteLabels(entry metav1.ManagedFieldsEntry) bool {
	if entry.FieldsV1 == nil || entry.Time == nil {
		return false
	}
	var fields struct {
		Metadata struct {
			Labels json.RawMessage `json:"f:labels"`
		} `json:"f:metadata"`
	}
	return json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && bytes.Contains(fields.Metadata.Labels, []byte(`"f:`+labelPolicyName+`"`))
}

// predatesLabels reports whether an object may have existed before it got a rule's
// labels, because somebody else had written it by then. Kyverno leaves no other
// sign of having overwritten an object. Sluice's own updates leave an annotation.
func predatesLabels(object metav1.Object) bool {
	entries := object.GetManagedFields()
	i := slices.IndexFunc(entries, wroteLabels)
	if i < 0 || entries[i].Manager == updateManager {
		return false
	}
	labeller := entries[i]
	return slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		if entry.Manager == labeller.Manager || bySluice(entry) || entry.Subresource != "" || entry.Time == nil {
			return false
		}
		// Times are whole seconds, and Kubernetes completes a new object within one.
		return entry.Time.Before(labeller.Time) || entry.Time.Equal(labeller.Time) && !byKubernetes(entry)
	})
}

// withOwnerLabelsOf returns a copy of an object, with the labels of ownership that live has.
func withOwnerLabelsOf(object, live *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	set, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "labels")
	own := set.(map[string]any) // Apply has added labels to it
	maps.DeleteFunc(own, func(key string, _ any) bool { return strings.HasPrefix(key, prefix) })
	for key, value := range live.GetLabels() {
		if strings.HasPrefix(key, prefix) {
			own[key] = value
		}
	}
	return object
}

// forEntry returns the owner with the trigger that an entry was made for, which
// may be an earlier one of the same name.
func (o Owner) forEntry(entry inventory.Entry) Owner {
	o.Trigger.UID = entry.TriggerUID
	return o
}

// stateOf says how the object that has an entry's name stands to the owner. Live is nil if there is none.
func (o Owner) stateOf(entry inventory.Entry, live *unstructured.Unstructured) fate.Object {
	if live == nil {
		return fate.Absent
	}
	another := entry.UID != "" && entry.UID != live.GetUID()
	switch {
	case another && !o.forEntry(entry).wasHanded(live):
		return fate.Replaced
	case entry.UID == "" && !o.forEntry(entry).marks(live):
		return fate.Replaced // the create that got no answer did not happen
	case generated(live) && !o.Made(live):
		return fate.TakenOver
	case entry.Preexisting && !another || preexisting(live):
		return fate.Overwritten
	}
	return fate.Own
}
