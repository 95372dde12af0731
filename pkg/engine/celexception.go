package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// priorityLabel says whose reportResult counts, among several exceptions.
const priorityLabel = "polex.kyverno.io/priority"

// celException is a PolicyException of policies.kyverno.io.
type celException struct {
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
}

func (e *celException) partial() bool { return len(e.images)+len(e.values) > 0 }

func (e *celException) names(key Key) bool {
	return slices.Contains(e.refs, policiesv1.PolicyRef{Kind: key.Kind, Name: key.Name})
}

// compileCELException is the front end for the exceptions of the CEL kinds.
func compileCELException(b *build.Builder, object *unstructured.Unstructured, exception *Exception) {
	path := field.NewPath("spec")
	submission.CheckCELObject(b, object)
	spec := decodeCELSpec[policiesv1.PolicyExceptionSpec](b, object)
	build.OneOf(b, path.Child("reportResult"), spec.ReportResult, Skip.String(), Pass.String())
	e := &celException{refs: spec.PolicyRefs, images: spec.Images, values: spec.AllowedValues, passes: spec.ReportResult == Pass.String()}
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
		namespaced, conditions := Key{Kind: ref.Kind}.BaseKind() != ref.Kind, &e.cluster
		if namespaced {
			conditions = &e.namespaced
		}
		if *conditions == nil && len(b.Errors) == 0 {
			c := common.CompileException(b, spec.MatchConditions, namespaced)
			*conditions, exception.reads.paths = c.Policy, c.Reads
		}
	}
	e.forPods = autogen.ReadsPodSpec(exception.reads.paths)
	exception.Background, exception.cel = !readsRequester(exception.reads.paths), e
}

// celExcepted returns the outcome of a CEL rule that full exceptions cover, or
// whose exceptions cannot be decided, or else none.
func (r *run) celExcepted(rule *Rule) eval.Outcome {
	if len(r.set.excepting[rule]) == 0 {
		return eval.Outcome{}
	}
	applied, err := r.covering(rule, false)
	switch {
	case len(applied) > 0:
	case err != nil:
		return conditionError(rule, err)
	default:
		return eval.Outcome{}
	}
	status, verb := Skip, "skipped"
	if slices.MaxFunc(applied, func(a, b *Exception) int { return cmp.Compare(a.cel.priority, b.cel.priority) }).cel.passes {
		status, verb = Pass, "passed"
	}
	outcome := r.skipFor(rule, "rule is "+verb+" due to policy exception: ", applied)
	outcome.Status = status
	return outcome
}

// Allowances joins the lists of the partial exceptions that cover the request,
// for the rule at hand.
func (r *run) Allowances() (images, values []string, _ error) {
	applied, err := r.covering(r.rule, true)
	for _, exception := range applied {
		images, values = append(images, exception.cel.images...), append(values, exception.cel.values...)
	}
	return images, values, err
}

// covering returns a rule's full or partial exceptions that cover the request,
// and the first error among the others.
func (r *run) covering(rule *Rule, partial bool) (applied []*Exception, first error) {
	for _, exception := range r.set.excepting[rule] {
		if exception.cel.partial() != partial {
			continue
		}
		why, err := r.celExceptionMismatch(rule, exception)
		if why == "" {
			applied = append(applied, exception)
		}
		if err != nil && first == nil && !ignores(rule, err) {
			first = fmt.Errorf("policy exception %s: %w", exception.Key, err)
		}
		if r.Explain != nil {
			r.Explain(describeException(exception, why))
		}
	}
	return applied, first
}

func (r *run) celExceptionMismatch(rule *Rule, exception *Exception) (match.Mismatch, error) {
	e := exception.cel
	switch {
	case !e.expires.IsZero() && !time.Now().Before(e.expires):
		return "it has expired", nil
	case r.replayed && !e.partial() && !exception.reads.survivesReplay(r.Request):
		return "it was decided at admission", nil
	}
	conditions := e.cluster
	if rule.Program.Key.Namespace != "" {
		conditions = e.namespaced
	}
	defer r.Restore(r.Save())
	if e.forPods {
		r.SetView(rule.view)
	} else {
		r.SetView(nil)
	}
	// The steps of its conditions would pass for the policy's own.
	explain, reach := r.Explain, r.PolicyNamespace
	r.Explain = nil
	if exception.Confined {
		r.PolicyNamespace = exception.Key.Namespace
	}
	holds, err := conditions.Holds(&r.State)
	r.Explain, r.PolicyNamespace = explain, reach
	switch {
	case err != nil:
		return "its conditions cannot be evaluated", err
	case !holds:
		return "its conditions do not hold", nil
	default:
		return "", nil
	}
}
