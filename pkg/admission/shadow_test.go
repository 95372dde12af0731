package admission

import (
	"context"
	"errors"
	"net/http"
	"testing"
)

func TestShadowAllowsEverythingAsItIs(t *testing.T) {
	label := policy("label", "", `mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}`)
	for name, test := range map[string]struct {
		path, policy, object string
		routeErr             error
		observed             string
	}{
		"a denial":          {"/validate/fail", enforce, strayPod, nil, "denied 1"},
		"a warning":         {"/validate/fail", audit, strayPod, nil, "allowed 1"},
		"a patch":           {"/mutate/fail", label, strayPod, nil, "allowed 1"},
		"an error":          {"/validate/fail", enforce, strayPod, errors.New("unknown"), ""},
		"an invalid policy": {"/policyvalidate", enforce, policy("empty", "", "context: []"), nil, ""},
	} {
		f := newFixture(t, test.policy)
		f.routeErr = test.routeErr
		got := decode(t, send(f.handler(Options{Shadow: true}), newPost(test.path, review(test.object, ""))))
		if !got.Allowed || got.UID != "42" || got.Result != nil || got.Patch != nil || got.Warnings != nil || f.observed != test.observed {
			t.Errorf("%s: answered %+v, and observed %q", name, got, f.observed)
		}
	}
}

func TestShadowAsksForNoRetry(t *testing.T) {
	f := newFixture(t, enforce)
	var shed int
	var retry string
	handler := f.handler(Options{Shadow: true, MaxConcurrent: 1})
	f.exempts = func(context.Context) (bool, error) {
		w := send(handler, newPost("/validate/fail", review(strayPod, "")))
		shed, retry = w.Code, w.Header().Get("Retry-After")
		return true, nil
	}
	send(handler, newPost("/validate/fail", review(strayPod, "")))
	if shed != http.StatusTooManyRequests || retry != "" {
		t.Errorf("a review over the limit got HTTP %d, with Retry-After %q", shed, retry)
	}
}
