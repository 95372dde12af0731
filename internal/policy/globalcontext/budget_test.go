package globalcontext

import (
	"slices"
	"testing"
)

func TestWhichEntryIsEvicted(t *testing.T) {
	for name, test := range map[string]struct {
		run  func(a, b *share)
		want []string
	}{
		"all fit exactly":            {func(a, b *share) { a.store(60); b.arrive(40) }, nil},
		"a deletion makes room":      {func(a, b *share) { a.store(60); a.store(0); b.arrive(100) }, nil},
		"updates do not add up":      {func(a, _ *share) { a.arrive(60); a.store(60); a.arrive(60); a.store(60) }, nil},
		"a list replaces the data":   {func(a, _ *share) { a.store(60); a.forgetArrivals(); a.arrive(60) }, nil},
		"a list that broke off":      {func(a, _ *share) { a.arrive(60); a.forgetArrivals(); a.arrive(60) }, nil},
		"a closed one holds none":    {func(a, b *share) { a.store(60); a.close(); b.store(60) }, nil},
		"the data counts in a list":  {func(a, b *share) { a.store(60); a.forgetArrivals(); b.arrive(60) }, []string{"b"}},
		"a list that is too long":    {func(a, _ *share) { a.arrive(60); a.arrive(60) }, []string{"a"}},
		"a new entry, though small":  {func(a, b *share) { a.store(90); b.arrive(20) }, []string{"b"}},
		"the larger of two new ones": {func(a, b *share) { a.arrive(90); b.arrive(20) }, []string{"a"}},
		"the larger of two in use":   {func(a, b *share) { a.store(90); b.store(20) }, []string{"a"}},
		"not an empty one":           {func(a, _ *share) { a.store(101) }, []string{"a"}},
		"as many as it takes":        {func(a, b *share) { b.arrive(5); a.store(101) }, []string{"b", "a"}},
		"an evicted one holds none":  {func(a, b *share) { a.arrive(101); a.arrive(50); b.arrive(100) }, []string{"a"}},
	} {
		shared := newBudget(100)
		var evicted []string
		open := func(entry string) *share { return shared.open(func(error) { evicted = append(evicted, entry) }) }
		test.run(open("a"), open("b"))
		if !slices.Equal(evicted, test.want) {
			t.Errorf("%s: evicted %q, want %q", name, evicted, test.want)
		}
	}
}
