package podsecurity

import (
	"slices"
	"strings"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/model"
)

// Locate returns each finding with its field, and with the exclusion that covers it alone.
func (vs Violations) Locate(pod *Pod) (located []model.Violation) {
	for _, v := range vs {
		for _, f := range v.findings {
			exclusion := &kyvernov1.PodSecurityStandard{ControlName: v.name}
			if f.container != nil {
				exclusion.Images = []string{f.container.Image}
			}
			if len(f.values) > 0 {
				exclusion.RestrictedField, exclusion.Values = digits.ReplaceAllLiteralString(f.field, "*"), f.values
			}
			located = append(located, model.Violation{
				Field:     strings.Join(append(slices.Clone(pod.template), f.field), "."),
				Value:     strings.Join(f.values, ", "),
				Fix:       fixFor(v.name, f),
				Exclusion: exclusion,
			})
		}
	}
	return located
}

// required says what the controls that demand a setting accept.
var required = map[string]string{
	"Privilege Escalation": "set it to false",
	"Running as Non-root":  "set it to true",
	"Seccomp":              "use RuntimeDefault or Localhost",
}

func fixFor(control string, f finding) string {
	switch {
	case strings.HasSuffix(f.field, ".drop"):
		return `list "ALL"`
	case required[control] != "":
		return required[control]
	default:
		return "remove it"
	}
}
