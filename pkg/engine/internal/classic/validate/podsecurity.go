package validate

import (
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// podSecurity checks a Pod, or a controller's template, against a Pod Security
// Standard.
type podSecurity struct {
	standard       podsecurity.Standard
	exclusions     podsecurity.Exclusions
	level, version string
	passed, failed string
}

func compilePodSecurity(b *build.Builder, rule string, in *kyvernov1.PodSecurity, path *field.Path) Body {
	return &podSecurity{
		standard:   podsecurity.Compile(b, in, path),
		exclusions: podsecurity.CompileExclusions(b, in.Exclude, in.Level, path.Child("exclude")),
		level:      in.Level,
		version:    in.Version,
		passed:     "Validation rule '" + rule + "' passed.",
		failed:     fmt.Sprintf(`Validation rule '%s' failed. It violates PodSecurity "%s:%s": `, rule, in.Level, in.Version),
	}
}

func (p *podSecurity) Validate(s *eval.State, subject value.Value) eval.Outcome {
	outcome, _ := p.ValidateExcept(s, subject, nil)
	return outcome
}

// ValidateExcept is Validate with the exclusions of exceptions as well. excepted
// says that the outcome is a pass only because of them.
func (p *podSecurity) ValidateExcept(s *eval.State, subject value.Value, extra podsecurity.Exclusions) (outcome eval.Outcome, excepted bool) {
	if s.Operation == admissionv1.Delete {
		return eval.Outcome{}, false
	}
	pod, err := podsecurity.PodOf(subject)
	if err != nil {
		return eval.Errorf("%w", err), false
	}
	violations := p.standard.Check(pod).Without(p.exclusions)
	violated := len(violations) > 0
	violations = violations.Without(extra)
	if len(violations) == 0 {
		return eval.Outcome{Status: eval.Pass, Message: p.passed}, violated
	}
	if s.WantsViolations() {
		s.SetViolations(violations.Locate(pod)...)
	}
	ids, details := violations.Controls(s.DefaultRegistry)
	return eval.Outcome{
		Status:     eval.Fail,
		Message:    p.failed + violations.Describe(pod),
		Properties: map[string]string{"standard": p.level, "version": p.version, "controls": ids, "controlsJSON": details},
	}, false
}
