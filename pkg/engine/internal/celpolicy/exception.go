package celpolicy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/kinds"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/model"
)

// priorityLabel decides whose reportResult counts when several exceptions apply. The highest
// wins.
const priorityLabel = "polex.kyverno.io/priority"

// exceptionCode is a PolicyException of policies.kyverno.io.
type exceptionCode struct {
	refs []policiesv1.PolicyRef
	// The conditions run in their policy's environment, which depends on its scope.
	cluster, namespaced *common.Policy
	images, values      []string
	passes              bool
	priority            int
	expires             time.Time
	// forPods says that the conditions read the spec of a Pod. They then see a
	// controller as its policy does, and otherwise as it is.
	forPods bool
	reads   compiled.Reads
}

func (e *exceptionCode) partial() bool { return len(e.images)+len(e.values) > 0 }

// codeOf returns the code of an exception that names a rule of this front end.
func codeOf(exception *eval.Exception) *exceptionCode { return exception.Code.(*exceptionCode) }

// PolicyNames implements eval.ExceptionCode.
func (e *exceptionCode) PolicyNames() (names []string) {
	for _, ref := range e.refs {
		names = append(names, ref.Name)
	}
	return names
}

// Names implements eval.ExceptionCode. The exception is for every rule of a policy,
// and has no effect on a ClusterPolicy or Policy.
func (e *exceptionCode) Names(policy model.Key, _ string) bool {
	return kinds.Of(policy.Kind).FrontEnd != kinds.Classic && slices.Contains(e.refs, policiesv1.PolicyRef{Kind: policy.Kind, Name: policy.Name})
}

// ObjectNames implements eval.ExceptionCode. Conditions can select any object.
func (e *exceptionCode) ObjectNames() []string { return nil }

// References implements eval.ExceptionCode.
func (e *exceptionCode) References() (references []eval.Reference) {
	for i, ref := range e.refs {
		references = append(references, eval.Reference{
			Path:   field.NewPath("spec", "policyRefs").Index(i),
			Policy: model.Key{Kind: ref.Kind, Name: ref.Name},
			Names: func(policy model.Key) bool {
				return policy.Kind == ref.Kind && policy.Name == ref.Name && e.Names(policy, "")
			},
		})
	}
	return references
}

// ExceptionFrontEnd compiles the exceptions of the CEL kinds.
type ExceptionFrontEnd struct{}

// Needs compiles an exception, and returns the rights that its lookups take.
func (f ExceptionFrontEnd) Needs(b *build.Builder, object *unstructured.Unstructured) []rights.Need {
	f.Compile(b, object)
	if len(b.Errors) > 0 {
		return nil
	}
	return submission.ExceptionNeeds(decodeSpec[policiesv1.PolicyExceptionSpec](b, object), b.Lookups)
}

// Compile compiles an exception, and reports whether it counts in scans.
func (ExceptionFrontEnd) Compile(b *build.Builder, object *unstructured.Unstructured) (_ eval.ExceptionCode, background bool) {
	path := field.NewPath("spec")
	submission.CheckCELObject(b, object)
	spec := decodeSpec[policiesv1.PolicyExceptionSpec](b, object)
	build.OneOf(b, path.Child("reportResult"), spec.ReportResult, eval.Skip.String(), eval.Pass.String())
	e := &exceptionCode{refs: spec.PolicyRefs, images: spec.Images, values: spec.AllowedValues, passes: spec.ReportResult == eval.Pass.String()}
	e.priority, _ = strconv.Atoi(object.GetLabels()[priorityLabel]) // what is no number counts as 0
	if spec.ExpiresAt != nil {
		e.expires = spec.ExpiresAt.Time
	}
	if len(spec.PolicyRefs) == 0 {
		b.Add(field.Invalid(path.Child("policyRefs"), field.OmitValueType{}, "must specify at least one policy ref"))
	}
	for i, ref := range spec.PolicyRefs {
		at := path.Child("policyRefs").Index(i)
		if ref.Name == "" {
			b.Add(field.Required(at.Child("name"), "must specify policy name"))
		}
		if ref.Kind == "" {
			b.Add(field.Required(at.Child("kind"), "must specify policy kind"))
		}
		namespaced, conditions := kinds.Of(ref.Kind).Namespaced, &e.cluster
		if namespaced {
			conditions = &e.namespaced
		}
		if *conditions == nil && len(b.Errors) == 0 {
			c := common.CompileException(b, spec.MatchConditions, namespaced)
			*conditions, e.reads.Paths = c.Policy, c.Reads
		}
	}
	e.forPods = autogen.ReadsPodSpec(e.reads.Paths)
	return e, !readsRequester(e.reads.Paths)
}

// excepted returns the outcome of a CEL rule that full exceptions cover, or
// whose exceptions cannot be decided, or else none.
func (rule *policyRule) excepted(s *eval.State) eval.Outcome {
	if len(s.Exceptions) == 0 {
		return eval.Outcome{}
	}
	applied, err := rule.covering(s, false)
	switch {
	case len(applied) > 0:
		return rule.Excepted(s, applied)
	case err != nil:
		return conditionError(rule, err)
	default:
		return eval.Outcome{}
	}
}

// Excepted returns the outcome of a rule that exceptions have left nothing to judge.
func (*policyRule) Excepted(s *eval.State, applied []*eval.Exception) eval.Outcome {
	status, verb := eval.Skip, "skipped"
	highest := slices.MaxFunc(applied, func(a, b *eval.Exception) int { return cmp.Compare(codeOf(a).priority, codeOf(b).priority) })
	if codeOf(highest).passes {
		status, verb = eval.Pass, "passed"
	}
	outcome := s.Excepted("rule is "+verb+" due to policy exception: ", applied)
	outcome.Status = status
	return outcome
}

// Allowances joins the lists of the partial exceptions that cover the request.
// It implements eval.Allower.
func (rule *policyRule) Allowances(s *eval.State) (images, values []string, _ error) {
	applied, err := rule.covering(s, true)
	for _, exception := range applied {
		images, values = append(images, codeOf(exception).images...), append(values, codeOf(exception).values...)
	}
	return images, values, err
}

// covering returns a rule's full or partial exceptions that cover the request,
// and the first error among the others.
func (rule *policyRule) covering(s *eval.State, partial bool) (applied []*eval.Exception, first error) {
	for _, exception := range s.Exceptions {
		if codeOf(exception).partial() != partial {
			continue
		}
		why, err := codeOf(exception).mismatch(s, exception, rule.View)
		if why == "" {
			applied = append(applied, exception)
		}
		if err != nil && first == nil && !ignores(rule, err) {
			first = fmt.Errorf("policy exception %s: %w", exception.Key, err)
		}
		if s.Explain != nil {
			s.Explain(exception.Explain(string(why)))
		}
	}
	return applied, first
}

// mismatch says why the exception does not cover the request, if it does not. view is that of the current rule.
func (e *exceptionCode) mismatch(s *eval.State, exception *eval.Exception, view eval.View) (match.Mismatch, error) {
	switch {
	case !e.expires.IsZero() && !time.Now().Before(e.expires):
		return "it has expired", nil
	case s.Replayed && !e.partial() && !e.reads.SurvivesReplay(s.Request):
		return "it was decided at admission", nil
	}
	conditions := e.cluster
	if s.PolicyNamespace != "" {
		conditions = e.namespaced
	}
	defer s.Restore(s.Save())
	if e.forPods {
		s.SetView(view)
	} else {
		s.SetView(nil)
	}
	// Explanations are turned off, or the exception's conditions would look like the policy's own.
	explain, reach := s.Explain, s.PolicyNamespace
	s.Explain = nil
	if exception.Confined {
		s.PolicyNamespace = exception.Key.Namespace
	}
	holds, err := conditions.Holds(s)
	s.Explain, s.PolicyNamespace = explain, reach
	switch {
	case err != nil:
		return "its conditions cannot be evaluated", err
	case !holds:
		return "its conditions do not hold", nil
	default:
		return "", nil
	}
}
