package admission

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

type fixedArbiter struct {
	elsewhere Patched
	err       error
}

func (a fixedArbiter) PatchedElsewhere(context.Context) (Patched, error) {
	return a.elsewhere, a.err
}

func TestAPatchThatCannotBeRepeatedIsLeftToOneEngine(t *testing.T) {
	sets := policy("sets", "", `mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}`)
	appends := policy("appends", "", `mutate: {patchStrategicMerge: {metadata: {labels: {app: "{{ request.object.metadata.labels.app }}x"}}}}`)
	only := func(name string) fixedArbiter {
		return fixedArbiter{elsewhere: Patched{Policies: []engine.Key{{Kind: "ClusterPolicy", Name: name}}}}
	}
	unsure := fixedArbiter{err: errors.New("it is not known")}
	for name, test := range map[string]struct {
		policy           string
		arbiter          fixedArbiter
		patched, refused bool
		observed         string
	}{
		"an append that the other engine has made":        {appends, fixedArbiter{elsewhere: Patched{All: true}}, false, false, ""},
		"an append that it has not":                       {appends, fixedArbiter{}, true, false, "allowed 1"},
		"an append of the one policy that it has applied": {appends, only("appends"), false, false, "allowed 0"},
		"an append of another policy":                     {appends, only("other"), true, false, "allowed 1"},
		"an append in doubt":                              {appends, unsure, false, true, ""},
		"a repeatable patch that it missed":               {sets, fixedArbiter{elsewhere: Patched{All: true}}, true, false, "allowed 1"},
		"a repeatable patch in doubt":                     {sets, unsure, true, false, "allowed 1"},
		"no patch in doubt":                               {enforce, unsure, false, false, "allowed 0"},
	} {
		f := newFixture(t, test.policy)
		handler := NewHandler(Backend{Engine: f.engine, Policies: f, Filter: f, Dispatcher: f, Observers: []Observer{f}, Arbiter: test.arbiter}, Options{})
		got := decode(t, send(handler, newPost("/mutate/fail", review(strayPod, ""))))
		if got.Allowed == test.refused || (got.Patch != nil) != test.patched || f.observed != test.observed {
			t.Errorf("%s: answered %+v, and observed %q", name, got, f.observed)
		}
		if !got.Allowed && (got.Result.Code != http.StatusTooManyRequests || got.Result.Details.RetryAfterSeconds != 1) {
			t.Errorf("%s: refused with %+v, want a 429 that asks for a retry", name, got.Result)
		}
	}
}
