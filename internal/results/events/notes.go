package events

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

const (
	actionBlocked   = "Resource Blocked"
	actionPassed    = "Resource Passed"
	actionMutated   = "Resource Mutated"
	actionGenerated = "Resource Generated"
	actionNone      = "None"
)

// Observe records the Events of an admission review. It allocates only for
// those that are within budget.
func (r *Recorder) Observe(_ context.Context, request *engine.Request, response engine.Response) {
	if a := request.Attributes(); a.DryRun || IsEvent(a.Kind) {
		return
	}
	v := verdict{Recorder: r, from: fromAdmission, request: request, denied: response.Denied()}
	for results := response.Results; len(results) > 0; {
		n := countFirstPolicy(results)
		v.recordPolicy(results[:n])
		results = results[n:]
	}
}

// Scanned records the Events of a stored object, for each policy whose results
// differ from those of the last scan. Those of a policy must be adjacent.
func (r *Recorder) Scanned(subject engine.Ref, results []engine.Result) {
	if IsEvent(subject.GroupVersionKind()) {
		return
	}
	v := verdict{Recorder: r, from: fromScan, subject: subject}
	for len(results) > 0 {
		n := countFirstPolicy(results)
		if r.scans.changed(subject, results[0].Rule.Program, r.digest(results[:n])) {
			v.recordPolicy(results[:n])
		}
		results = results[n:]
	}
}

// Worked does nothing. Background work has an Event for each object, which
// Generated, Mutated and RuleError record.
func (*Recorder) Worked(engine.Ref, engine.Result, int, int) {}

// Generated records that a rule created an object.
func (r *Recorder) Generated(rule *engine.Rule, object engine.Ref) {
	policy := rule.Program
	if r.allow(fromGenerate, applied, policy) {
		r.record(event{fromGenerate, applied, actionGenerated, "resource generated", policyReference(policy), reference(object)})
	}
	if r.allow(fromGenerate, applied, policy) {
		note := fmt.Sprintf("Created %s %s as a result of applying policy %s/%s", object.Kind, object.Name, policy.Key.Name, rule.Name)
		r.record(event{from: fromGenerate, reason: applied, action: actionNone, note: note, regarding: reference(object)})
	}
}

// Mutated records that a rule patched an existing object.
func (r *Recorder) Mutated(rule *engine.Rule, target engine.Ref) {
	if r.allow(fromMutate, applied, rule.Program) {
		r.record(event{fromMutate, applied, actionMutated, "resource mutated", policyReference(rule.Program), reference(target)})
	}
}

// PolicyError warns, on the policy, that its background work for a trigger
// failed. The trigger may be the zero Ref.
func (r *Recorder) PolicyError(policy *engine.Program, trigger engine.Ref, cause string) {
	from := fromMutate
	if hasRuleOfType(policy, engine.Generate) {
		from = fromGenerate
	}
	r.backgroundError(from, policy, policy.Key.Name, trigger, cause)
}

// RuleError is PolicyError for a failure of one rule.
func (r *Recorder) RuleError(rule *engine.Rule, trigger engine.Ref, cause string) {
	from := fromMutate
	if rule.Type == engine.Generate {
		from = fromGenerate
	}
	r.backgroundError(from, rule.Program, rule.Program.Key.Name+"/"+rule.Name, trigger, cause)
}

func (r *Recorder) backgroundError(from component, policy *engine.Program, name string, trigger engine.Ref, cause string) {
	if r.allow(from, failure, policy) {
		r.record(event{from, failure, actionNone, "policy " + name + " error: " + cause, policyReference(policy), reference(trigger)})
	}
}

// verdict turns the results for one object into Events.
type verdict struct {
	*Recorder
	from   component
	denied bool
	// subject is taken from request when an Event first needs it, since that allocates.
	request *engine.Request
	subject engine.Ref
}

// recordPolicy records the Events for the results of one policy.
func (v *verdict) recordPolicy(results []engine.Result) {
	policy := results[0].Rule.Program
	passed, violated := false, false
	for i := range results {
		switch result := &results[i]; {
		case violates(result):
			violated = true
			v.violation(result)
		case len(result.Exceptions) == 0:
			passed = passed || result.Status == engine.Pass && !result.Unchanged
		case !v.denied:
			v.exception(result)
		}
	}
	if !passed || violated || v.denied || !v.wantsEvent(applied, policy) {
		return
	}
	if slices.ContainsFunc(policy.Rules, (*engine.Rule).Validates) {
		v.onPolicy(policy, applied, actionPassed, v.subject.String()+": pass")
	} else {
		v.onPolicy(policy, applied, actionMutated, v.subject.String()+" is successfully mutated")
	}
}

func (v *verdict) violation(result *engine.Result) {
	rule, policy := result.Rule, result.Rule.Program
	if v.wantsEvent(violation, policy) {
		action, blocked := actionPassed, ""
		if result.Blocks { // An audited rule blocks nothing, even if another rule denies the request.
			action, blocked = actionBlocked, " (blocked)"
		}
		v.onPolicy(policy, violation, action, fmt.Sprintf("%s: [%s] %s%s; %s", v.subject, rule.Name, result.Status, blocked, result.Message))
	}
	if !v.denied && v.wantsEvent(violation, policy) {
		note := fmt.Sprintf("policy %s/%s %s: %s", policy.Key.Name, rule.Name, result.Status, result.Message)
		v.record(event{from: v.from, reason: violation, action: actionPassed, note: note, regarding: reference(v.subject)})
	}
}

func (v *verdict) exception(result *engine.Result) {
	rule, policy := result.Rule, result.Rule.Program
	if v.wantsEvent(skipped, policy) {
		names := make([]string, len(result.Exceptions))
		for i, e := range result.Exceptions {
			names[i] = e.Key.String()
		}
		v.onPolicy(policy, skipped, actionPassed,
			fmt.Sprintf("resource %s was skipped from rule %s due to policy exceptions %s", keyOf(v.subject), rule.Name, strings.Join(names, ", ")))
	}
	for _, e := range result.Exceptions {
		if v.wantsEvent(skipped, policy) {
			note := fmt.Sprintf("resource %s was skipped from policy rule %s/%s", keyOf(v.subject), policy.Key, rule.Name)
			exception := corev1.ObjectReference{APIVersion: e.APIVersion, Kind: e.Key.Kind, Namespace: e.Key.Namespace, Name: e.Key.Name, UID: e.UID}
			v.record(event{v.from, skipped, actionPassed, note, exception, reference(v.subject)})
		}
	}
}

// wantsEvent reports whether to record one more Event, and if so sets the subject.
// An object that has no name yet gets none.
func (v *verdict) wantsEvent(why reason, policy *engine.Program) bool {
	if !v.allow(v.from, why, policy) {
		return false
	}
	if v.request != nil {
		v.subject = v.request.Ref()
		if v.denied && v.request.Attributes().Operation == admissionv1.Create {
			v.subject.UID = "" // each attempt has a new one, which would keep them out of one series
		}
		v.request = nil
	}
	return v.subject.Name != ""
}

func (v *verdict) onPolicy(policy *engine.Program, why reason, action, note string) {
	v.record(event{v.from, why, action, note, policyReference(policy), reference(v.subject)})
}

// countFirstPolicy returns how many results at the start belong to one policy.
func countFirstPolicy(results []engine.Result) int {
	n := 1
	for n < len(results) && results[n].Rule.Program == results[0].Rule.Program {
		n++
	}
	return n
}

func violates(result *engine.Result) bool {
	return result.Status == engine.Fail || result.Status == engine.Error
}

func hasRuleOfType(policy *engine.Program, ruleType engine.RuleType) bool {
	return slices.ContainsFunc(policy.Rules, func(rule *engine.Rule) bool { return rule.Type == ruleType })
}

// IsEvent reports whether a kind is Event. An Event about an Event could cause
// more without end, so none is recorded.
func IsEvent(kind schema.GroupVersionKind) bool {
	return kind.Kind == "Event" && (kind.Group == "" || kind.Group == "events.k8s.io")
}

func keyOf(ref engine.Ref) string {
	if ref.Namespace == "" {
		return ref.Kind + "/" + ref.Name
	}
	return ref.Kind + "/" + ref.Namespace + "/" + ref.Name
}

func policyReference(p *engine.Program) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: p.APIVersion, Kind: p.Key.Kind, Namespace: p.Key.Namespace, Name: p.Key.Name, UID: p.UID}
}

func reference(ref engine.Ref) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}
}
