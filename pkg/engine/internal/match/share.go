package match

import (
	"encoding/json"
	"runtime"
	"sync"
	"weak"
)

// shared maps the JSON of what a matcher was compiled from to a weak pointer to the
// matcher. Most rules match the same few things. If they share one matcher, it stays
// in the processor's cache while a request is checked against all of them.
var shared sync.Map

// share returns a matcher in use that was compiled from the same sources, or else compiled.
func share[Matcher Rule | Constraints, Source any](compiled *Matcher, sources ...*Source) *Matcher {
	data, err := json.Marshal(sources)
	if err != nil {
		return compiled
	}
	text := string(data)
	found, _ := shared.Load(text)
	known, _ := found.(weak.Pointer[Matcher])
	if same := known.Value(); same != nil {
		return same
	}
	pointer := weak.Make(compiled)
	shared.Store(text, pointer)
	runtime.AddCleanup(compiled, func(text string) { shared.CompareAndDelete(text, pointer) }, text)
	return compiled
}
