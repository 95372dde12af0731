package preview

import (
	"context"
	"fmt"
	"iter"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/finding"
	"sluice.dev/sluice/internal/offline"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// Outcome is what the policies made of one resource.
type Outcome struct {
	Resource    *unstructured.Unstructured
	Evaluations []offline.Evaluation
}

// Path names an object as namespace/Kind/name.
func Path(object *unstructured.Unstructured) string {
	return object.GetNamespace() + "/" + object.GetKind() + "/" + object.GetName()
}

func rulesOf(library *offline.Library) iter.Seq[*engine.Rule] {
	return func(yield func(*engine.Rule) bool) {
		for _, policy := range library.Policies {
			if policy.Program == nil {
				continue
			}
			for _, rule := range policy.Program.Rules {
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

// Evaluate takes one resource through the policies.
func (j *Job) Evaluate(ctx context.Context, resource *unstructured.Unstructured) (Outcome, error) {
	evaluations, err := j.evaluator.Evaluate(ctx, resource, "")
	if err != nil {
		return Outcome{}, fmt.Errorf("resource %s: %w", Path(resource), err)
	}
	return Outcome{resource, evaluations}, nil
}

// Status says how a result counts.
func (j *Job) Status(result offline.Result) wgpolicy.Status {
	if j.auditWarn && result.Status == engine.Fail && result.Rule.Type == engine.Validate && !result.Blocks {
		return wgpolicy.Warn
	}
	return finding.Status(result.Result)
}

// Mutates reports whether an evaluation is of rules that change the resource itself.
func Mutates(e offline.Evaluation) bool {
	if e.Phase == offline.Mutate {
		for _, rule := range e.Policy.Program.Rules {
			if rule.Type == engine.Mutate {
				return true
			}
		}
	}
	return false
}
