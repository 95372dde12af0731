package scan

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/internal/results/report"
	"sluice.dev/sluice/pkg/engine"
)

// target is what one kind, in one version, is scanned for. It is immutable.
type target struct {
	// set holds the policies and exceptions that count in scans, of any kind.
	set   *engine.Set
	rules sets.Set[*engine.Rule]
	// mutating holds a set for each policy that mutates, so that none sees another's changes.
	mutating []*engine.Set
	// namespaces are those of the rules' policies. The empty one stands for all.
	namespaces sets.Set[string]
}

// findTargets returns the target of each kind that is to be scanned.
func (s *Scanner) findTargets(ctx context.Context, all *engine.Set) (map[engine.APIResource]*target, error) {
	programs := slices.DeleteFunc(slices.Clone(all.Programs()), func(p *engine.Program) bool { return !p.Background })
	exceptions := slices.DeleteFunc(slices.Clone(all.Exceptions()), func(e *engine.Exception) bool { return !e.Background })
	set := engine.NewSet(programs...).WithExceptions(exceptions...)

	targets := map[engine.APIResource]*target{}
	for _, program := range programs {
		for _, rule := range program.Rules {
			if !rule.IsScanned() {
				continue
			}
			resources, err := stored.Resources(ctx, s.deps.Cluster, admissionv1.Create, rule)
			if err != nil {
				return nil, err
			}
			for _, resource := range resources {
				if !report.Reportable(resource.Kind) || !s.options.Filtered && s.deps.Filter.ExemptsKind(resource.Kind) {
					continue
				}
				if targets[resource] == nil {
					targets[resource] = &target{set: set, rules: sets.New[*engine.Rule](), namespaces: sets.New[string]()}
				}
				t := targets[resource]
				if rule.Traits.ScannedMutation {
					t.mutating = append(t.mutating, engine.NewSet(program).WithExceptions(exceptions...))
				}
				t.rules.Insert(rule)
				t.namespaces.Insert(program.Key.Namespace)
			}
		}
	}
	return targets, nil
}

func (t *target) covers(namespace string) bool {
	return t.namespaces.HasAny(metav1.NamespaceAll, namespace)
}

// changedSince returns the namespaces in which t may give results that old did not.
func (t *target) changedSince(old *target) []string {
	if !slices.Equal(t.set.Exceptions(), old.set.Exceptions()) {
		return t.namespaces.UnsortedList()
	}
	var namespaces []string
	for rule := range t.rules.Difference(old.rules) {
		namespaces = append(namespaces, rule.Program.Key.Namespace)
	}
	return namespaces
}
