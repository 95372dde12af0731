package declared

import (
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
)

// What is kept of a variable must not grow with the chain that it ends, or a policy
// would take memory by the square of its length.
func TestALongChainOfVariablesIsNotFollowed(t *testing.T) {
	v := Variable{Name: "v", BasePath: []string{"element0"}, Sources: jmespath.Sources{{Path: [3]string{2: "cpu"}}}}
	for length := 1; length <= 100; length++ {
		v.BasePath = Variables{v}.Resolve([]string{"v", "a"})
		v.Sources = v.Sources.Under("a")
		if length <= 4 && (len(v.BasePath) != length+1 || len(v.Sources) != 1) {
			t.Fatalf("a chain of %d is not followed: %+v", length, v)
		}
	}
	if len(v.BasePath) > 0 || len(v.Sources) > 0 {
		t.Errorf("a chain of 100 is followed: %+v", v)
	}
}
