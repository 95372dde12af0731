package apply

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/inventory"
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

// mark returns the labels that tell this owner's objects from all others.
// Those of a GeneratingPolicy name no rule.
func (o Owner) mark() labels.Set {
	set := labels.Set{
		labelManagedBy:       managedBy,
		labelPolicyName:      records.LabelValue(o.Policy.Name),
		labelPolicyNamespace: o.Policy.Namespace,
		labelTriggerUID:      records.LabelValue(string(o.Trigger.UID)),
	}
	if !o.Policy.CEL() {
		set[labelRuleName] = records.LabelValue(o.Rule)
	}
	return set
}

// selector returns the selector for those of the owner's objects that have a mark.
func (o Owner) selector(mark labels.Set) labels.Selector {
	if !o.Policy.CEL() {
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
	case o.Policy.CEL():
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

// generated reports whether an object carries the labels of any rule.
func generated(object metav1.Object) bool {
	set := object.GetLabels()
	return set[labelManagedBy] == managedBy && set[labelPolicyName] != ""
}

func preexisting(object metav1.Object) bool {
	_, marked := object.GetAnnotations()[sluicev1.AnnotationPreexisting]
	return marked
}

// claim is how far an object is an owner's to dispose of.
type claim int

const (
	// foreign objects are left as they are.
	foreign claim = iota
	// borrowed objects were overwritten. They lose their labels, and are never deleted.
	borrowed
	// owned objects may be deleted.
	owned
)

// claimOn answers "may this be deleted?" for the object that has an entry's name.
func (o Owner) claimOn(entry inventory.Entry, live metav1.Object) claim {
	o.Trigger.UID = entry.TriggerUID
	switch marked := o.marks(live); {
	case entry.UID != "" && entry.UID != live.GetUID():
		return foreign // somebody put another in its place
	case entry.UID == "" && !marked:
		return foreign // the create that got no answer did not happen
	case generated(live) && !marked:
		return foreign // another rule or trigger has taken it over
	case entry.Preexisting || preexisting(live):
		return borrowed
	}
	return owned
}
