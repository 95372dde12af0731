package report

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/pkg/engine"
)

// clockSlack covers a creationTimestamp's rounding down to a second, and as much
// again between the API server's clock and this one.
const clockSlack = 2 * time.Second

// claim is results for an object that may not be stored.
type claim struct {
	// subject has no UID if a creation is being mutated, and then no name under generateName.
	subject engine.Ref
	at      time.Time
	// results may be shared with other claims.
	results []engine.Result
	// asked holds the policies of the webhook. If it is set, their rules that have no result lose theirs.
	asked *engine.Set
	// resource is the subject's plural, if asked is set.
	resource string
	// certain says that the write is known to be stored.
	certain bool

	creates, mutating bool
	oldVersion        string
	outline           engine.Outline
}

// confirmedBy compares a claim with the object that has its name.
func (c *claim) confirmedBy(stored *metav1.ObjectMeta) bool {
	switch {
	case stored == nil || c.subject.UID != "" && c.subject.UID != stored.UID:
		return false
	case c.certain || c.creates && c.subject.UID != "":
		return true
	case c.creates:
		return stored.GenerateName == c.outline.GenerateName && includes(stored.Labels, c.outline.Labels) &&
			stored.CreationTimestamp.Add(clockSlack).After(c.at)
	case stored.ResourceVersion == c.oldVersion:
		return false
	case c.mutating: // later webhooks may add more, and the generation is yet to be raised
		return includes(stored.Labels, c.outline.Labels)
	default: // a write of status also changes the version
		return stored.Generation == c.outline.Generation && maps.Equal(stored.Labels, c.outline.Labels)
	}
}

func includes(all, some map[string]string) bool {
	for key, want := range some {
		if got, ok := all[key]; !ok || got != want {
			return false
		}
	}
	return true
}

// owns reports whether a rule had its say on the request, if only by not matching.
func (c *claim) owns(rule *engine.Rule) bool {
	phase := engine.Validate
	if c.mutating {
		phase = engine.Mutate
	}
	return c.asked != nil && rule.Type == phase && c.asked.Program(rule.Program.Key) != nil && sent(rule, c.subject, c.resource, admissionv1.Update)
}

// sent reports whether a rule is sent an operation on a subject's kind itself, whose plural is resource.
func sent(rule *engine.Rule, subject engine.Ref, resource string, operation admissionv1.Operation) bool {
	kind := subject.GroupVersionKind()
	served := engine.APIResource{Kind: kind, Resource: kind.GroupVersion().WithResource(resource)}
	return slices.ContainsFunc(rule.Subscriptions, func(s engine.Subscription) bool {
		return slices.Contains(s.Operations, operation) && s.Selects(served, "")
	})
}

// outcomes lets claims share equal results. Most requests have the same few, so
// holding one costs a comparison rather than a copy.
type outcomes struct {
	// limit is the length of the longest text that a report holds.
	limit  int
	seed   maphash.Seed
	recent [256]atomic.Pointer[[]engine.Result]
}

// share returns what reports need of results, and holds on to nothing of a request. They are read-only.
func (o *outcomes) share(results []engine.Result) []engine.Result {
	var sum uint64
	for i := range results {
		sum = sum*31 + maphash.String(o.seed, results[i].Message)
	}
	slot := &o.recent[sum%uint64(len(o.recent))]
	if known := slot.Load(); known != nil && sameResults(*known, results) {
		return *known
	}
	kept := make([]engine.Result, len(results))
	for i, r := range results {
		// A copy of the whole would keep the verbatim message, which may quote a Secret.
		kept[i] = engine.Result{Rule: r.Rule, Status: r.Status, Message: o.copyOf(r.Message), Exceptions: r.Exceptions}
		if len(r.Properties) > 0 {
			kept[i].Properties = make(map[string]string, len(r.Properties))
			for key, text := range r.Properties {
				kept[i].Properties[strings.Clone(key)] = o.copyOf(text)
			}
		}
	}
	slot.Store(&kept)
	return kept
}

// copyOf keeps one byte beyond the limit, so that a report clips the copy as it would the text.
func (o *outcomes) copyOf(text string) string {
	if len(text) > o.limit {
		text = text[:o.limit+1]
	}
	return strings.Clone(text)
}

func sameResults(these, those []engine.Result) bool {
	if len(these) != len(those) {
		return false
	}
	for i := range these {
		a, b := &these[i], &those[i]
		if a.Rule != b.Rule || a.Status != b.Status || a.Message != b.Message || !slices.Equal(a.Exceptions, b.Exceptions) ||
			len(a.Properties)+len(b.Properties) > 0 && !maps.Equal(a.Properties, b.Properties) {
			return false
		}
	}
	return true
}
