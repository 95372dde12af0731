package heap

import (
	"runtime/debug"
	"testing"

	"github.com/go-logr/logr"
)

func TestLimitAppliesUnlessGOMEMLIMITIsSet(t *testing.T) {
	const before = 1 << 40
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	var limit Limit
	if err := limit.Set("4Gi"); err != nil {
		t.Fatal(err)
	}
	for environment, want := range map[string]int64{"": 3 << 30, "1TiB": before} {
		t.Setenv("GOMEMLIMIT", environment)
		debug.SetMemoryLimit(before)
		limit.Apply(logr.Discard())
		if got := debug.SetMemoryLimit(-1); got != want {
			t.Errorf("with GOMEMLIMIT=%q the runtime's limit is %d, want %d", environment, got, want)
		}
	}
}
