package match

import (
	"encoding/json"
	"runtime"
	"sync"
	"weak"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// shared maps the JSON of a rule's match and exclude blocks to a
// weak.Pointer[Rule]. Most rules match the same few things. If they share one
// Rule, it stays in the processor's cache while a request is checked against all
// of them.
var shared sync.Map

// share returns a Rule in use that was compiled from the same blocks, or else r.
func share(r *Rule, match, exclude *kyvernov1.MatchResources) *Rule {
	data, err := json.Marshal([]*kyvernov1.MatchResources{match, exclude})
	if err != nil {
		return r
	}
	text := string(data)
	if found, ok := shared.Load(text); ok {
		if same := found.(weak.Pointer[Rule]).Value(); same != nil {
			return same
		}
	}
	pointer := weak.Make(r)
	shared.Store(text, pointer)
	runtime.AddCleanup(r, func(text string) { shared.CompareAndDelete(text, pointer) }, text)
	return r
}
