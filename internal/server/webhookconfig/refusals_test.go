package webhookconfig

import (
	"errors"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/pkg/engine"
)

func TestFindRefusals(t *testing.T) {
	refusal, outage := apierrors.NewBadRequest("no"), apierrors.NewServiceUnavailable("later")
	wanted := content{repair: true}
	for _, name := range strings.Split("abcdefg", "") {
		wanted.rules = append(wanted.rules, &engine.Rule{Name: name})
	}
	has := func(c content, name string) bool {
		return slices.ContainsFunc(c.rules, func(rule *engine.Rule) bool { return rule.Name == name })
	}
	for name, test := range map[string]struct {
		fails  func(content) bool
		answer error
		// kept are the rules that stay, and "+" for the repair webhooks.
		kept    string
		wantErr error
	}{
		"nothing":                       {func(content) bool { return false }, refusal, "abcdefg+", nil},
		"two rules":                     {func(c content) bool { return has(c, "a") || has(c, "f") }, refusal, "bcdeg+", nil},
		"of a pair, the later one goes": {func(c content) bool { return has(c, "b") && has(c, "g") }, refusal, "abcdef+", nil},
		"too many":                      {func(c content) bool { return len(c.rules) > 4 }, refusal, "abcd+", nil},
		"the repair webhooks":           {func(c content) bool { return c.repair }, refusal, "abcdefg", nil},
		"every write blames no part":    {func(content) bool { return true }, refusal, "abcdefg+", refusal},
		"an outage blames no part":      {func(c content) bool { return has(c, "c") }, outage, "abcdefg+", outage},
	} {
		t.Run(name, func(t *testing.T) {
			refused, err := findRefusals(wanted, func(c content) error {
				if test.fails(c) {
					return test.answer
				}
				return nil
			})
			rest, kept := refused.removeFrom(wanted), ""
			for _, rule := range rest.rules {
				kept += rule.Name
			}
			if rest.repair {
				kept += "+"
			}
			if kept != test.kept || !errors.Is(err, test.wantErr) {
				t.Errorf("kept %q with the error %v, want %q and %v", kept, err, test.kept, test.wantErr)
			}
		})
	}
}
