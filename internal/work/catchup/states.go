package catchup

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/updaterequest"
)

// workID is a rule's work for one write. The API server gives each webhook a request
// of its own, so only the write tells that Kyverno and Sluice were sent the same one.
type workID struct {
	policy     types.UID
	rule       string
	trigger    types.UID
	operation  admissionv1.Operation
	oldVersion string
}

func workIDOf(rule *engine.Rule, request *engine.Request) workID {
	return workID{rule.Program.UID, rule.Name, request.Ref().UID, request.Attributes().Operation, request.OldResourceVersion()}
}

func workIDsOf(policy types.UID, trigger *sluicev1.Trigger) []workID {
	var ids []workID
	for _, rule := range slices.Concat(trigger.Rules, trigger.Retract) {
		ids = append(ids, workID{policy, rule, trigger.UID, trigger.Operation, trigger.OldResourceVersion})
	}
	return ids
}

// workStates says how far the work in Sluice's UpdateRequests has come.
type workStates map[workID]sluicev1.State

func (s workStates) add(policy types.UID, trigger *sluicev1.Trigger, state sluicev1.State) {
	for _, id := range workIDsOf(policy, trigger) {
		if !s[id].Final() {
			s[id] = state
		}
	}
}

// without returns the work that Sluice has not stored yet.
func (s workStates) without(all []updaterequest.Recovered) []updaterequest.Recovered {
	var left []updaterequest.Recovered
	for _, r := range all {
		stored := func(rule *engine.Rule) bool { return s[workIDOf(rule, r.Request)] != "" }
		r.Work.Rules = slices.DeleteFunc(r.Work.Rules, stored)
		r.Work.Retract = slices.DeleteFunc(r.Work.Retract, stored)
		if len(r.Work.Rules)+len(r.Work.Retract) > 0 {
			left = append(left, r)
		}
	}
	return left
}

// finished reports whether Sluice has had work for the write that one of Kyverno's requests
// is about, and has finished it. The rules are not evaluated again, since the work
// itself may have changed what their preconditions look up.
func (s workStates) finished(set *engine.Set, request *kyvernoRequest, admitted *engine.Request) bool {
	program := set.Program(request.policy())
	if program == nil {
		return false
	}
	had := false
	for _, rule := range program.Rules {
		state, stored := s[workIDOf(rule, admitted)]
		if !stored || !request.asksFor(rule, request.tasks()...) {
			continue
		}
		if !state.Final() {
			return false
		}
		had = true
	}
	return had
}
