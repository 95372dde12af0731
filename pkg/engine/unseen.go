package engine

import (
	"context"
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// UnseenWrite is a CREATE or UPDATE that Sluice was not sent, and knows of only from the
// stored object.
type UnseenWrite struct {
	Operation admissionv1.Operation
	Resource  schema.GroupVersionResource
	Object    *unstructured.Unstructured
	// Own says that background work made the write.
	Own bool
	// Conditions are those of the webhooks that policies share.
	Conditions SharedConditions
}

// UnseenWork is the background work that an UnseenWrite should have caused.
type UnseenWork struct {
	// Request stands in for the one that is gone. It has no user.
	Request *Request
	// Fired are the rules to run.
	Fired []*Rule
	// Undecided are the rules that match the object, but need more of the request.
	Undecided []Undecided
}

// Undecided is a rule that may have fired.
type Undecided struct {
	Rule *Rule
	// Needs is NeedsUser or NeedsOldObject.
	Needs string
}

// The parts of a request that a stored object does not show.
const (
	NeedsUser      = "the requester"
	NeedsOldObject = "the old object"
)

// TriggeredUnseen is Triggered for a write that Sluice was not shown. It asks
// only the rules for which asked is true.
func (e *Engine) TriggeredUnseen(ctx context.Context, set *Set, write UnseenWrite, asked func(*Rule) bool) (UnseenWork, error) {
	request, err := write.request()
	if err != nil {
		return UnseenWork{}, err
	}
	r, err := e.start(ctx, eval.Background, set, &request.data, nil)
	if err != nil {
		return UnseenWork{}, err
	}
	defer r.finish()
	work := UnseenWork{Request: request}
	for _, position := range r.candidates() {
		rule := set.rules[position]
		if !asked(rule) || write.Own && rule.code.SkipOwn {
			continue
		}
		if err := r.decideUnseen(rule, write.Conditions, &work); err != nil {
			return UnseenWork{}, err
		}
	}
	return work, nil
}

// decideUnseen adds a rule to work, if it fires or may have.
func (r *run) decideUnseen(rule *Rule, shared SharedConditions, work *UnseenWork) error {
	rivals := rule.Rivals()
	if slices.ContainsFunc(work.Fired, func(fired *Rule) bool { return slices.Contains(rivals, fired) }) {
		return nil
	}
	if rule.policy.conditions == nil { // a policy's own conditions replace the shared ones
		if holds, err := r.sharedConditionsHold(rule, shared); !holds {
			return err
		}
	}
	if needs := rule.needs(r.Operation); needs != "" {
		if r.mayMatch(rule) {
			work.Undecided = append(work.Undecided, Undecided{rule, needs})
		}
		return nil
	}
	// As in Triggered, the controller decides again after a failed lookup.
	fires, outcome := r.fires(rule)
	if !fires && !outcome.Transient {
		return nil
	}
	for _, earlier := range work.Undecided {
		if slices.Contains(rivals, earlier.Rule) {
			work.Undecided = append(work.Undecided, Undecided{rule, earlier.Needs})
			return nil
		}
	}
	work.Fired = append(work.Fired, rule)
	return nil
}

// mayMatch checks only what a rule says of the object and the operation. The
// users that it selects or excludes drop out, since the request has none.
func (r *run) mayMatch(rule *Rule) (may bool) {
	r.withRule(rule, func() eval.Outcome {
		if r.PolicyNamespace != "" && r.PolicyNamespace != r.ObjectNamespace() || r.canOnlyRetract(rule) {
			return eval.Outcome{}
		}
		why, err := rule.code.Match.Check(&r.State)
		may = why == "" || err != nil
		return eval.Outcome{}
	})
	return may
}

// needs names the part of a request that the rule reads and a stored object does not show, or
// returns "".
func (r *Rule) needs(operation admissionv1.Operation) string {
	reads := func(key string) bool {
		return compiled.ReadsField(r.code.Reads.Paths, key) || compiled.ReadsField(r.Program.conditionReads, key)
	}
	switch {
	case r.NeedsRequester || reads("userInfo"):
		return NeedsUser
	case operation == admissionv1.Update && reads("oldObject"):
		return NeedsOldObject
	default:
		return ""
	}
}

// Recoverable reports whether TriggeredUnseen can find all of the request's work again.
func (r *Request) Recoverable(work Work) bool {
	operation := r.data.Operation
	if operation != admissionv1.Create && operation != admissionv1.Update || r.data.Subresource != "" || len(work.Retract) > 0 {
		return false
	}
	return !slices.ContainsFunc(work.Rules, func(rule *Rule) bool { return rule.needs(operation) != "" })
}

// Untraceable returns the requests that fire a background rule, and that
// TriggeredUnseen cannot be asked about: deletions, and those on subresources.
func (r *Rule) Untraceable() []Subscription {
	var untraceable []Subscription
	for _, s := range r.Subscriptions {
		if s.Subresource != "" || r.code.OnDelete && slices.Contains(s.Operations, admissionv1.Delete) {
			untraceable = append(untraceable, s)
		}
	}
	return untraceable
}

// request makes up a request that is as close as can be to what the API server sent.
func (w UnseenWrite) request() (*Request, error) {
	in := Input{Operation: w.Operation, Resource: w.Resource, Object: w.Object}
	if w.Operation == admissionv1.Update {
		in.OldObject = w.Object.DeepCopy()
		in.OldObject.SetResourceVersion(versionBefore(w.Object.GetResourceVersion()))
	}
	request, err := NewRequest(in)
	if err != nil {
		return nil, err
	}
	data := &request.data
	if data.IsNamespace() {
		data.Namespace = data.Name
	}
	kind, resource := metav1.GroupVersionKind(data.Kind), metav1.GroupVersionResource(data.Resource)
	doc, err := value.From(admissionv1.AdmissionRequest{
		Kind: kind, RequestKind: &kind, Resource: resource, RequestResource: &resource,
		Namespace: data.Namespace, Name: data.Name, Operation: w.Operation, DryRun: new(false),
	})
	if err != nil {
		return nil, err
	}
	data.Doc = doc.With("object", data.Object).With("oldObject", data.OldObject)
	return request, nil
}

// versionBefore stands in for the resource version that an UPDATE replaced. It is
// the same each time that the write is looked at, and is that of no other write.
func versionBefore(version string) string {
	number, err := strconv.ParseUint(version, 10, 64)
	if err != nil || number == 0 {
		return "before-" + version
	}
	return strconv.FormatUint(number-1, 10)
}

// SharedConditions are match conditions of the webhooks that policies share.
// The zero value has none.
type SharedConditions struct{ each []*validate.MatchConditions }

// CompileSharedConditions keeps the conditions that a stored object can decide.
// It leaves out those that do not compile, which the API server refuses as well.
func CompileSharedConditions(conditions []registrationv1.MatchCondition) SharedConditions {
	var shared SharedConditions
	for i := range conditions {
		var b build.Builder
		condition := validate.CompileMatchConditions(&b, conditions[i:i+1], false, field.NewPath("matchConditions"))
		if len(b.Errors) == 0 && !compiled.ReadsField(condition.Reads, "userInfo") && !compiled.ReadsField(condition.Reads, "oldObject") {
			shared.each = append(shared.each, condition)
		}
	}
	return shared
}

func (r *run) sharedConditionsHold(rule *Rule, shared SharedConditions) (holds bool, err error) {
	holds = true
	for i := 0; holds && i < len(shared.each); i++ {
		r.withRule(rule, func() eval.Outcome {
			holds, err = shared.each[i].Holds(&r.State)
			return eval.Outcome{}
		})
	}
	return holds, err
}
