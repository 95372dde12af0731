package webhookconfig

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"sluice.dev/sluice/pkg/engine"
)

func TestWhichPoliciesAreOverTheSizeLimit(t *testing.T) {
	// heavy returns policies whose own webhooks take a little over kilobytes each.
	heavy := func(key string, count, kilobytes int) (programs []*engine.Program) {
		for i := range count {
			program := policy(fmt.Sprint(key, i), engine.Validate, "Pod CREATE")
			program.OwnWebhook = true
			program.MatchConditions = []registrationv1.MatchCondition{{Name: "c", Expression: strings.Repeat("x", kilobytes*1000)}}
			programs = append(programs, program)
		}
		return programs
	}
	for name, test := range map[string]struct {
		programs []*engine.Program
		want     []string
	}{
		"nobody while all fit":            {slices.Concat(heavy("a/p", 1, 900), heavy("c", 1, 50)), nil},
		"one that is too large by itself": {slices.Concat(heavy("a/p", 1, 1100), heavy("b/p", 2, 1), heavy("c", 2, 1)), []string{"a/p0"}},
		"the tenant that needs most":      {slices.Concat(heavy("a/p", 9, 100), heavy("b/p", 2, 110)), []string{"a/p7", "a/p8"}},
		"tenants in turn":                 {slices.Concat(heavy("a/p", 6, 100), heavy("b/p", 6, 100)), []string{"a/p4", "a/p5", "b/p5"}},
		"tenants before the cluster":      {slices.Concat(heavy("a/p", 2, 100), heavy("c", 8, 110)), []string{"a/p1"}},
		"but not for an oversized policy": {slices.Concat(heavy("a/p", 2, 100), heavy("c", 1, 900)), []string{"c0"}},
		"and last the cluster":            {heavy("c", 10, 100), []string{"c9"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := mustParse(t, "--webhook-configuration-max-bytes=1000000")
			plain := []*engine.Program{policy("plain", engine.Validate, "Pod CREATE"), policy("z/plain", engine.Validate, "Pod CREATE")}
			programs := slices.Concat(test.programs, plain)
			plan := func(some []*engine.Program) []plannedWebhook { return s.resourceWebhooks(false, some, catalog, nil) }
			out := s.overSizeLimit(programs, nil, plan)
			var got []string
			for program := range out {
				got = append(got, program.Key.String())
			}
			if diff := cmp.Diff(test.want, slices.Sorted(slices.Values(got))); diff != "" {
				t.Error(diff)
			}
			if size := sizeOf(withBundle(plan(without(programs, out)), nil, nil)); size > s.MaxBytes {
				t.Errorf("the rest take %d bytes", size)
			}
		})
	}
}
