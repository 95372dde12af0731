package globalcontext

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestWhichEntryIsEvicted(t *testing.T) {
	type step struct {
		entry  string
		object types.UID
		bytes  int64
	}
	// An entry whose name starts with "used" has loaded.
	for name, test := range map[string]struct {
		steps []step
		want  []string
	}{
		"all fit exactly":            {[]step{{"used-a", "1", 60}, {"new-b", "1", 40}}, nil},
		"an update counts once":      {[]step{{"used-a", "1", 60}, {"used-a", "1", 90}}, nil},
		"a deletion makes room":      {[]step{{"used-a", "1", 60}, {"used-a", "1", 0}, {"used-a", "2", 60}}, nil},
		"one entry alone":            {[]step{{"used-a", "1", 60}, {"used-a", "2", 60}}, []string{"used-a"}},
		"a new entry, though small":  {[]step{{"used-a", "1", 90}, {"new-b", "1", 20}}, []string{"new-b"}},
		"the larger of two new ones": {[]step{{"new-a", "1", 90}, {"new-b", "1", 20}}, []string{"new-a"}},
		"the larger of two in use":   {[]step{{"used-a", "1", 90}, {"used-b", "1", 20}}, []string{"used-a"}},
		"not an empty one":           {[]step{{"new-b", "1", 0}, {"used-a", "1", 101}}, []string{"used-a"}},
		"as many as it takes":        {[]step{{"new-b", "1", 5}, {"used-a", "1", 101}}, []string{"new-b", "used-a"}},
		"an evicted one holds none":  {[]step{{"new-a", "1", 101}, {"new-a", "2", 50}, {"new-b", "1", 100}}, []string{"new-a"}},
	} {
		b := newBudget(100)
		shares := map[string]*share{}
		var evicted []string
		for _, step := range test.steps {
			if shares[step.entry] == nil {
				shares[step.entry] = b.open(func(error) { evicted = append(evicted, step.entry) })
			}
			if strings.HasPrefix(step.entry, "used") {
				shares[step.entry].markInUse()
			}
			shares[step.entry].put(step.object, step.bytes)
		}
		if !slices.Equal(evicted, test.want) {
			t.Errorf("%s: evicted %q, want %q", name, evicted, test.want)
		}
		for _, s := range shares {
			s.close()
		}
		if b.total != 0 {
			t.Errorf("%s: %d bytes are left after all have closed", name, b.total)
		}
	}
}
