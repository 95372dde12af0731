package validate

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

func compileCEL(b *build.Builder, _ *kyvernov1.Rule, rulePath *field.Path) Body {
	b.Unsupported(rulePath.Child("validate", "cel"))
	return nil
}

// MatchConditions are a policy's webhookConfiguration.matchConditions.
type MatchConditions interface {
	Holds(s *eval.State) (bool, error)
}

// CompileMatchConditions compiles the conditions at path.
func CompileMatchConditions(b *build.Builder, _ []admissionregistrationv1.MatchCondition, path *field.Path) MatchConditions {
	b.Unsupported(path)
	return nil
}
