package submission

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

const onlySelectVariables = "only select variables are allowed in background mode, where nobody makes a request. Set spec.background=false"

var (
	braces = regexp.MustCompile(`(?s)(^|[^\\])\{\{.*\}\}`)
	// knownRoot is loose on purpose: policies in use rely on what it lets through.
	knownRoot = regexp.MustCompile(`request|element|image|serviceAccountName|@|\w\s*\(|\{\{|\$\(`)
	element   = regexp.MustCompile(`^element(Index)?\d*\b`)
	requester = regexp.MustCompile(`(?:^|[^.\w"'])(request\.(?:userInfo|roles|clusterRoles)|serviceAccountName(?:space)?)\b`)
	// afterTarget matches the fields of a rule that are evaluated once a target is found.
	afterTarget = regexp.MustCompile(`^\.mutate\.(patch|foreach|targets\[\d+\]\.(context|preconditions))|^\.reportProperties`)
	// onStatement matches the fields of a rule that read an attestation, whose variables may have any name.
	onStatement = regexp.MustCompile(`^\.verifyImages\[\d+\]\.(validate|attestations\[\d+\]\.conditions)`)
)

func hasVariable(text string) bool { return braces.MatchString(text) }

func checkVariables(b *build.Builder, spec *kyvernov1.Spec, rule *kyvernov1.Rule, path *field.Path) {
	literal := func(key string, v value.Value, path *field.Path) {
		if hasVariable(key) || hasVariable(v.Str()) {
			b.Add(field.Forbidden(path, "variables are not allowed in match and exclude"))
		}
	}
	walk("", asJSON(rule.Match), path.Child("match"), literal)
	walk("", asJSON(rule.Exclude), path.Child("exclude"), literal)

	names := contextNames(rule)
	hasTargets := slices.ContainsFunc(spec.Rules, func(r kyvernov1.Rule) bool { return r.Mutate != nil && len(r.Mutate.Targets) > 0 })
	for _, use := range b.Uses {
		if !use.Braced {
			continue
		}
		text := strings.TrimSpace(use.Text)
		if found := requester.FindStringSubmatch(text); found != nil && inBackground(spec) && !hasTargets {
			b.Invalid(use.Field, "variable {{%s}} is not allowed: %s", found[1], onlySelectVariables)
		}
		switch {
		case onStatement.MatchString(strings.TrimPrefix(use.Field.String(), path.String())):
		case element.MatchString(text) && !use.InLoop:
			b.Invalid(use.Field, "variable '%s' present outside of foreach", text)
		case knownRoot.MatchString(text) || slices.ContainsFunc(names, func(name string) bool { return reads(use, name) }):
		case !hasTargets || !reads(use, "target"):
			b.Invalid(use.Field, "variable '%s' must start with request, element, images, serviceAccountName or the name of a context entry", text)
		case !afterTarget.MatchString(strings.TrimPrefix(use.Field.String(), path.String())):
			b.Invalid(use.Field, "variable '%s' is not set yet: only the patch and a target's own context and preconditions can use target", text)
		}
	}
}

func reads(use build.Use, name string) bool {
	root, _, _ := strings.Cut(name, ".")
	return strings.HasPrefix(strings.TrimSpace(use.Text), name) ||
		slices.ContainsFunc(use.Reads, func(path []string) bool { return len(path) > 0 && path[0] == root })
}

// contextNames lists the context entries of a rule, with those of its loops and targets.
func contextNames(rule *kyvernov1.Rule) (names []string) {
	walk("", asJSON(rule), nil, func(key string, v value.Value, _ *field.Path) {
		for _, entry := range v.Items() {
			if name := entry.At("name").Str(); key == "context" && name != "" {
				names = append(names, name)
			}
		}
	})
	return names
}
