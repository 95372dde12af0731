package validate

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// Action says where a rule is enforced rather than audited.
type Action struct {
	// Enforce applies where no override does.
	Enforce   bool
	overrides []override
}

type override struct {
	enforce    bool
	namespaces []string
	selector   *match.Selector
}

// CompileAction combines a rule's failure action with its policy's.
func CompileAction(b *build.Builder, spec *kyvernov1.Spec, in *kyvernov1.Validation, path *field.Path) Action {
	specPath := field.NewPath("spec")
	a := Action{overrides: compileOverrides(b, in.FailureActionOverrides, path.Child("failureActionOverrides"))}
	if in.FailureAction == "" {
		a.Enforce = enforces(b, spec.ValidationFailureAction, specPath.Child("validationFailureAction"))
	} else {
		a.Enforce = enforces(b, in.FailureAction, path.Child("failureAction"))
	}
	// The policy's overrides can relax an enforcing rule that has none of its own.
	if in.FailureAction == "" || a.Enforce && len(a.overrides) == 0 {
		a.overrides = append(a.overrides,
			compileOverrides(b, spec.ValidationFailureActionOverrides, specPath.Child("validationFailureActionOverrides"))...)
	}
	return a
}

// MayEnforce reports whether the rule is enforced anywhere.
func (a *Action) MayEnforce() bool {
	return a.Enforce || slices.ContainsFunc(a.overrides, func(o override) bool { return o.enforce })
}

func compileOverrides(b *build.Builder, entries []kyvernov1.ValidationFailureActionOverride, path *field.Path) (all []override) {
	for i, in := range entries {
		at := path.Index(i)
		if in.NamespaceSelector != nil {
			b.Lookup("namespaceSelector")
		}
		all = append(all, override{
			enforces(b, in.Action, at.Child("action")),
			in.Namespaces,
			match.CompileSelector(b, in.NamespaceSelector, at.Child("namespaceSelector")),
		})
	}
	return all
}

func enforces(b *build.Builder, action kyvernov1.ValidationFailureAction, path *field.Path) bool {
	switch cmp.Or(action, kyvernov1.Audit) {
	case kyvernov1.Audit, kyvernov1.Enforce:
	case "audit", "enforce":
		b.Warn("Validation failure actions enforce/audit are deprecated, use Enforce/Audit instead.")
	default:
		b.Add(field.NotSupported(path, action, []kyvernov1.ValidationFailureAction{kyvernov1.Audit, kyvernov1.Enforce}))
	}
	return strings.EqualFold(string(action), string(kyvernov1.Enforce))
}

// Enforced reports whether a violation denies the request.
func (a *Action) Enforced(s *eval.State) (bool, error) {
	for _, o := range a.overrides {
		if len(o.namespaces) > 0 && !glob.MatchAny(o.namespaces, s.ObjectNamespace()) {
			continue
		}
		if holds, err := o.selector.MatchesNamespace(s); holds || err != nil {
			return o.enforce, err
		}
	}
	return a.Enforce, nil
}
