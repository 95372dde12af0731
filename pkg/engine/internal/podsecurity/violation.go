package podsecurity

import (
	"encoding/json"
	"slices"
	"strings"
)

// Violations are the checks that a Pod fails.
type Violations []violation

type violation struct {
	*check
	reason   string
	findings []finding
}

// Describe words the violations for a rule's message.
func (vs Violations) Describe(pod *Pod) string {
	var out strings.Builder
	for _, v := range vs {
		findings := make([]string, len(v.findings))
		for i, f := range v.findings {
			findings[i] = pod.locate(f.field) + f.problem
		}
		out.WriteString("(Forbidden reason: " + v.reason + ", field error list: [" + strings.Join(findings, ", ") + "])")
	}
	return out.String()
}

// Controls returns the IDs of the checks, joined with commas, and a JSON list
// that adds the name of each control and the images at fault.
func (vs Violations) Controls() (ids, details string) {
	type detail struct {
		ID, Name string
		Images   []string
	}
	names, list := make([]string, len(vs)), make([]detail, len(vs))
	for i, v := range vs {
		var images []string
		for _, f := range v.findings {
			if f.container != nil {
				images = append(images, f.container.Image)
			}
		}
		slices.Sort(images)
		names[i] = string(v.id)
		list[i] = detail{names[i], v.name, slices.Compact(images)}
	}
	encoded, _ := json.Marshal(list) // strings always encode
	return strings.Join(names, ","), string(encoded)
}
