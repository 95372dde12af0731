package match

import (
	"runtime"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

func TestOnlyEqualBlocksAreShared(t *testing.T) {
	of := func(kind string, selector *metav1.LabelSelector) *kyvernov1.MatchResources {
		return &kyvernov1.MatchResources{Resources: kyvernov1.ResourceDescription{Kinds: []string{kind}, Selector: selector}}
	}
	first := share(new(Rule), of("Pod", nil), nil)
	for name, test := range map[string]struct {
		match, exclude *kyvernov1.MatchResources
		want           bool
	}{
		"the same":          {of("Pod", nil), nil, true},
		"another kind":      {of("Job", nil), nil, false},
		"an empty selector": {of("Pod", &metav1.LabelSelector{}), nil, false},
		"an exclusion":      {of("Pod", nil), of("Pod", nil), false},
		"swapped":           {nil, of("Pod", nil), false},
	} {
		if got := share(new(Rule), test.match, test.exclude) == first; got != test.want {
			t.Errorf("%s: shared is %v", name, got)
		}
	}
}

func TestOnlyEqualConstraintsAreShared(t *testing.T) {
	of := func(team string) *registrationv1.MatchResources {
		return &registrationv1.MatchResources{ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": team}}}
	}
	first := CompileConstraints(new(build.Builder), of("a"), nil)
	for team, want := range map[string]bool{"a": true, "b": false} {
		if got := CompileConstraints(new(build.Builder), of(team), nil) == first; got != want {
			t.Errorf("team %s: shared is %v", team, got)
		}
	}
}

func TestUnusedRulesAreForgotten(t *testing.T) {
	share(new(Rule), &kyvernov1.MatchResources{Resources: kyvernov1.ResourceDescription{Name: "gone"}}, nil)
	held := func() bool {
		for range shared.Range {
			return true
		}
		return false
	}
	for deadline := time.Now().Add(time.Minute); held(); runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("a rule that nothing uses is still listed")
		}
	}
}
