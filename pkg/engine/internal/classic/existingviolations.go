package classic

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// This file implements allowExistingViolations. A stored object can be in
// violation only of a rule that is about objects. A rule about the requester or
// the change has no existing violations, however the old object would fare.

// identityFields are the fields of a request that say which object it is for.
var identityFields = []string{"kind", "requestKind", "resource", "requestResource", "namespace", "name"}

// verdictInputs says what the verdict of a validate rule may depend on.
type verdictInputs struct {
	// object is the content of the object.
	object bool
	// circumstances say when the rule applies: the subjects and roles that it
	// matches, the policy's match conditions, the operation, the time, and data
	// that is looked up.
	circumstances bool
	// change is the rest of the request, such as the requester and the old object.
	change bool
}

// allowsExisting reports whether a compiled validate rule excuses an update for
// violations that the old object had. uses are the rule's expressions.
func allowsExisting(spec *kyvernov1.Spec, in *kyvernov1.Rule, rule *policyRule, matcher *match.Rule, uses []build.Use, path *field.Path) bool {
	if !rule.Action.Enforce || !ptr.Deref(in.Validate.AllowExistingViolations, true) {
		return false
	}
	var inputs verdictInputs
	inputs.object, inputs.change = validate.Inputs(rule.validate)
	webhook := ptr.Deref(spec.WebhookConfiguration, kyvernov1.WebhookConfiguration{})
	inputs.circumstances = matcher.SelectsUsers() || len(webhook.MatchConditions) > 0 || slices.ContainsFunc(rule.Lookups, loadsData)
	wording := []string{path.Child("validate", "message").String(), path.Child("reportProperties").String()}
	for _, use := range uses {
		if !slices.Contains(wording, use.Field.String()) {
			inputs.add(use)
		}
	}
	switch {
	case inputs.change:
		return false
	case in.Validate.CEL != nil:
		return inputs.object && !inputs.circumstances
	case inputs.circumstances:
		// A rule that requires a label of everyone but administrators is still about
		// objects, and Kyverno excuses it. It never excuses a rule with preconditions.
		return inputs.object && in.Preconditions == nil
	default:
		return true
	}
}

func loadsData(lookup string) bool {
	return lookup == "configMap" || lookup == "apiCall" || lookup == "globalReference" || lookup == "imageRegistry"
}

// add records what an expression may read.
func (v *verdictInputs) add(use build.Use) {
	if strings.Contains(use.Text, "time_now") || strings.Contains(use.Text, "time_since") {
		v.circumstances = true
	}
	for _, path := range use.Reads {
		switch {
		case len(path) == 0, path[0] == "serviceAccountName", path[0] == "serviceAccountNamespace":
			v.change = true
		case path[0] == "images":
			v.object = true
		case path[0] != "request": // it is an element or a context entry, whose own expressions are among the uses
		case len(path) == 1:
			v.change = true
		case path[1] == "object":
			v.object = true
		case path[1] == "operation":
			v.circumstances = true
		case !slices.Contains(identityFields, path[1]):
			v.change = true
		}
	}
}

// violatedBefore reports whether the old object of an UPDATE had every violation
// of the rule that the new one has. In doubt, as when a lookup fails, it had not.
func (rule *policyRule) violatedBefore(s *eval.State) bool {
	if s.Operation != admissionv1.Update || s.OldObject.IsNull() || rule.lostException(s) {
		return false
	}
	defer s.Restore(s.Save())
	update, creation := s.Request, s.AsCreationOfOld()
	s.SetRequest(creation)
	if !s.Matcher.Rematch() {
		return false
	}
	// Text that a rule loads may hold {{ }} of its own, which compiling cannot see.
	// Without these fields, one that reads them cannot find an old violation.
	creation.Doc = creation.Doc.Without("userInfo").Without("oldObject")
	s.SetRequest(creation)
	s.Refund()
	// Variables computed from the new object would make any new violation look old.
	rule.bindDerived(s, s.Object)
	if s.Preconditions(rule.preconditions).Status != eval.None || rule.Validator.Validate(s, s.Object).Status != eval.Fail {
		return false
	}

	// Both objects fail. The comparisons that follow would only repeat what has been explained.
	explain, trace := s.Explain, s.Trace
	s.Explain, s.Trace = nil, nil
	defer func() { s.Explain, s.Trace = explain, trace }()
	excluded := exclusionsOf(s.PartialExceptions)
	worse := validate.Worsens(rule.validate, update.Object, update.OldObject, func(object value.Value) (validate.Violations, error) {
		return rule.violations(s, update.WithObject(object), excluded)
	})
	return !worse && s.Context().Err() == nil
}

// lostException reports whether an exception covers the old object of an update, and not
// the new one. What the old object had was then allowed, and no violation.
func (rule *policyRule) lostException(s *eval.State) bool {
	if len(s.Exceptions) == 0 {
		return false
	}
	defer s.Restore(s.Save())
	arrived := s.Arrived
	defer func() { s.Arrived = arrived }()
	s.Arrived = s.OldObject
	rule.bindRequest(s, s.WithObject(s.OldObject))
	s.SetView(nil) // An exception sees a Pod controller as it is, and not as a Pod.
	return slices.ContainsFunc(s.ExceptionIndex.For(match.NameOf(s.Request)), func(exception *eval.Exception) bool {
		// An exception about the change says nothing of what the old object was allowed.
		aboutChange := compiled.ReadsField(exception.Code.(*exceptionCode).reads.Paths, "oldObject")
		if aboutChange || slices.Contains(s.PartialExceptions, exception) {
			return false
		}
		why, err := rule.exceptionMismatch(s, exception)
		return why == "" || err != nil
	})
}

// bindRequest sets the state's request, and computes the variables anew from its object.
func (rule *policyRule) bindRequest(s *eval.State, request *eval.Request) {
	s.SetRequest(request)
	s.Refund()
	// An object without containers binds no images, and must not see those of another.
	s.Bind("images", value.Object(), scope.FromRequest)
	rule.bindDerived(s, s.Object)
}

// violations lists the ways in which the object of a request violates a rule.
func (rule *policyRule) violations(s *eval.State, request *eval.Request, excluded podsecurity.Exclusions) (validate.Violations, error) {
	defer s.Restore(s.Save())
	rule.bindRequest(s, request)
	switch holds, _, err := rule.preconditions.EvalMessage(&s.Scope); {
	case eval.Undecided(err):
		return nil, err
	case !holds:
		return nil, nil
	}
	return validate.ListViolations(s, rule.validate, excluded)
}
