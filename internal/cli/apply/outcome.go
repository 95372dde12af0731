package apply

import (
	"context"
	"fmt"
	"iter"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/results/finding"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// Outcome is what the policies made of one resource or payload.
type Outcome struct {
	// Resource has only a name, for a payload.
	Resource    *unstructured.Unstructured
	Evaluations []offline.Evaluation
}

// Path names an object as namespace/Kind/name, and a payload by its file.
func Path(object *unstructured.Unstructured) string {
	if object.GetKind() == "" {
		return object.GetName()
	}
	return object.GetNamespace() + "/" + object.GetKind() + "/" + object.GetName()
}

func rulesOf(library *offline.Library) iter.Seq[*engine.Rule] {
	return func(yield func(*engine.Rule) bool) {
		for _, policy := range library.Policies {
			for _, rule := range policy.Rules() {
				if !yield(rule) {
					return
				}
			}
		}
	}
}

// Rules counts the rules of the valid policies, copies for Pod controllers included.
func (j *Job) Rules() (n int) {
	for range rulesOf(j.Library) {
		n++
	}
	return n
}

// Outcomes takes each resource through the policies, and then each payload.
func (j *Job) Outcomes(ctx context.Context) iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		give := func(subject *unstructured.Unstructured, evaluations []offline.Evaluation, err error) bool {
			if err != nil {
				return yield(Outcome{}, fmt.Errorf("resource %s: %w", Path(subject), err))
			}
			markRenderErrors(evaluations)
			return yield(Outcome{subject, evaluations}, nil)
		}
		for _, outline := range j.resources {
			logr.FromContextOrDiscard(ctx).V(1).Info("Evaluating", "resource", Path(outline))
			resource, err := j.packed.unpack(outline)
			if err != nil {
				give(outline, nil, err)
				return
			}
			if evaluations, err := j.evaluator.Evaluate(ctx, resource, ""); !give(resource, evaluations, err) {
				return
			}
		}
		for _, payload := range j.Payloads {
			named := new(unstructured.Unstructured)
			named.SetName(payload.Name)
			if evaluations, err := j.evaluator.EvaluatePayload(ctx, payload); !give(named, evaluations, err) {
				return
			}
		}
	}
}

// markRenderErrors gives the status Error to the generate rules that could not
// render their objects, since they would fail in a cluster too.
func markRenderErrors(evaluations []offline.Evaluation) {
	for _, evaluation := range evaluations {
		for i := range evaluation.Results {
			if result := &evaluation.Results[i]; result.RenderFailed {
				result.MakeError()
			}
		}
	}
}

// Status says how a result counts.
func (j *Job) Status(result offline.Result) wgpolicy.Status {
	if j.auditWarn && result.Status == engine.Fail && result.Rule.Validates() && !result.Blocks {
		return wgpolicy.Warn
	}
	return finding.Status(result.Result)
}

// counts reports whether a result is in the summary. As in Kyverno's CLI, the skip of a ValidatingAdmissionPolicy is not.
func counts(e offline.Evaluation, result offline.Result) bool {
	return e.Policy.Native == nil || e.Phase != offline.Validate || result.Status != engine.Skip
}

// Mutates reports whether an evaluation is of rules that change the resource itself.
func Mutates(e offline.Evaluation) bool {
	return e.Changed || e.Phase == offline.Mutate && e.Policy.Has(engine.Mutate)
}
