package podsecurity

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/image"
)

// Violations are the checks that a Pod fails.
type Violations []violation

type violation struct {
	*check
	reason   string
	findings []finding
	// images are those of the containers that fail the check, excluded or not.
	images []string
}

func newViolation(c *check, reason string, findings []finding) violation {
	v := violation{check: c, reason: reason, findings: findings}
	for _, f := range v.shown() {
		if f.container != nil {
			v.images = append(v.images, f.container.Image)
		}
	}
	return v
}

// shown returns the findings that messages and reports list.
func (v violation) shown() []finding {
	primary := slices.DeleteFunc(slices.Clone(v.findings), func(f finding) bool { return f.secondary })
	if len(primary) == 0 {
		return v.findings
	}
	return primary
}

// Describe returns the violations as text for a rule's message.
func (vs Violations) Describe(pod *Pod) string {
	var out strings.Builder
	for _, v := range vs {
		var findings []string
		for _, f := range v.shown() {
			findings = append(findings, pod.locate(f.field)+f.problem)
		}
		out.WriteString("(Forbidden reason: " + v.reason + ", field error list: [" + strings.Join(findings, ", ") + "])")
	}
	return out.String()
}

// Keys names each value at fault by its check, container and field. Positions in
// lists are left out, so that the keys of two versions of a Pod can be compared.
func (vs Violations) Keys() (keys []string) {
	for _, v := range vs {
		if len(v.findings) == 0 {
			keys = append(keys, string(v.id))
		}
		for _, f := range v.findings {
			key := string(v.id) + " " + indexes.ReplaceAllLiteralString(f.field, "[*]")
			if f.container != nil {
				key += " " + f.container.Name
			}
			if len(f.values) == 0 {
				keys = append(keys, key)
			}
			for _, text := range f.values {
				keys = append(keys, key+"="+text)
			}
		}
	}
	return keys
}

var indexes = regexp.MustCompile(`\[[0-9]+\]`)

// Controls returns the IDs of the checks, joined with commas, and a JSON list
// that adds the name of each control and the full names of the images that fail it.
func (vs Violations) Controls(defaultRegistry string) (ids, details string) {
	type detail struct {
		ID, Name string
		Images   []string
	}
	names, list := make([]string, len(vs)), make([]detail, len(vs))
	for i, v := range vs {
		var images []string
		for _, name := range v.images {
			if reference, err := image.Parse(name, defaultRegistry); err == nil {
				name = reference.String()
			}
			images = append(images, name)
		}
		slices.Sort(images)
		names[i] = string(v.id)
		list[i] = detail{names[i], v.name, slices.Compact(images)}
	}
	encoded, _ := json.Marshal(list) // strings always encode
	return strings.Join(names, ","), string(encoded)
}
