package policycache

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

func TestExceptionsReachEverySet(t *testing.T) {
	f := &fixture{t: t}
	f.cache = New(f, f, "*")
	last := len(f.cache.stores) - 1
	for _, s := range f.cache.stores[:last] {
		f.must(s.Replace(nil, "1"))
	}
	if f.cache.publish(); f.cache.Synced() {
		t.Fatal("synced before the exceptions were listed")
	}
	expect := func(want ...string) {
		t.Helper()
		f.cache.publish()
		snapshot := f.cache.Snapshot()
		for _, set := range []*engine.Set{snapshot.All(), snapshot.Route("/validate/fail"), snapshot.Route("/mutate/ignore"), snapshot.Route("/validate/fail/converted")} {
			var got []string
			for _, exception := range set.Exceptions() {
				got = append(got, exception.Key.Name)
				if !exception.Confined {
					t.Errorf("%s is not confined, though any namespace may hold exceptions", exception.Key)
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		}
		if !f.cache.Synced() || len(snapshot.Entries()) > 0 {
			t.Errorf("synced is %t, with the policies %v", f.cache.Synced(), snapshot.Entries())
		}
	}
	exceptions := f.cache.stores[last]
	f.must(exceptions.Replace([]any{f.policy("b"), f.policy("invalid"), f.policy("panics"), f.policy("a")}, "4"))
	expect("a", "b")

	before := f.compiled
	f.must(exceptions.Update(f.policy("b")))
	f.must(exceptions.Delete(f.policy("a")))
	if expect("b"); f.compiled != before {
		t.Error("an unchanged exception was compiled again")
	}
}
