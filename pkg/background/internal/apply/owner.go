package apply

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/inventory"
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
	labelTriggerName     = prefix + "trigger-name" // in place of the UID, from old releases of Kyverno
	labelCloneSource     = prefix + "clone-source"
)

// Owner is the rule and trigger that an object is generated for.
type Owner struct {
	Policy  engine.Key
	Rule    string
	Trigger engine.Ref
}

// mark returns the labels that tell this owner's objects from all others.
func (o Owner) mark() labels.Set {
	return labels.Set{
		labelManagedBy:       managedBy,
		labelPolicyName:      records.LabelValue(o.Policy.Name),
		labelPolicyNamespace: o.Policy.Namespace,
		labelRuleName:        records.LabelValue(o.Rule),
		labelTriggerUID:      records.LabelValue(string(o.Trigger.UID)),
	}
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
	if source != nil {
		describe("source", engine.Ref(*source))
		set[labelCloneSource] = ""
	}
	return set
}

func (o Owner) marks(object metav1.Object) bool {
	return labels.SelectorFromValidatedSet(o.mark()).Matches(labels.Set(object.GetLabels()))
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
