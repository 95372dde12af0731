package plan

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/stored"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// findViolations validates each stored object as if it were being created.
func (p *policyPlanner) findViolations(ctx context.Context, set *engine.Set, program *engine.Program) {
	rules := slices.DeleteFunc(slices.Clone(program.Rules), func(rule *engine.Rule) bool { return !rule.Validates() })
	done := 0
	for object, err := range (stored.Lister{Cluster: p.client, Filter: p.filter}).Objects(ctx, admissionv1.Create, rules) {
		if err != nil {
			p.Errors = append(p.Errors, err.Error())
			continue
		}
		p.validate(ctx, set, object)
		done++
		p.progress("objects judged by "+p.key.String(), done)
	}
}

func (p *policyPlanner) validate(ctx context.Context, set *engine.Set, object *unstructured.Unstructured) {
	ctx, seen := trackSecrets(ctx, object)
	ref := sluicev1.ObjectReference{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
	}
	results, err := stored.Validate(ctx, p.engine, set, object)
	if err != nil {
		p.Errors = append(p.Errors, seen.mask().Text(fmt.Sprintf("%s: %v", Name(ref), err)))
	}
	for _, result := range results {
		switch result.Status {
		case engine.Fail:
			p.Violations = append(p.Violations, Violation{Object: ref, Rule: result.Rule.Name, Enforced: result.Blocks, Message: seen.mask().Text(result.Message)})
		case engine.Error:
			p.Errors = append(p.Errors, seen.mask().Text(fmt.Sprintf("%s: rule %s: %s", Name(ref), result.Rule.Name, result.Message)))
		}
	}
}
