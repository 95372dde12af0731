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
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/pkg/engine"
)

// clockSlack covers a creationTimestamp's rounding down to a second, and as much
// again between the API server's clock and this one.
const clockSlack = 2 * time.Second

// pendingResults are the results of one review or background step. They wait until the
// write that they are about is known to be stored, since the API server or another
// webhook may still refuse it.
type pendingResults struct {
	// subject has no UID if a creation is being mutated, and then no name under generateName.
	subject engine.Ref
	at      time.Time
	// results may be shared with other reviews, and are read-only.
	results []engine.Result
	// write is nil if the subject's UID tells whether the write is stored, as it does for a
	// validated creation.
	write *write

	// addOnly keeps the results from replacing any that the report has.
	addOnly bool
	// confirmed says that the write is known to be stored.
	confirmed bool
	// creates is true for a creation, and mutating for a review by the mutating webhook.
	creates, mutating bool
}

// write describes an update, or a creation whose UID is not chosen yet.
type write struct {
	// oldVersion and outline describe the object before and after the write.
	oldVersion string
	outline    engine.Outline
	// entry tells a validated update from another one of the same version. It may be zero.
	entry engine.ManagerEntry

	// policies are those that the webhook evaluated. If it is set, the report loses the
	// results of their rules that gave none this time.
	policies *engine.Set
	// resource is the subject's plural, if policies is set.
	resource string
}

// selector selects the objects that have the labels that were written.
func (w *write) selector() string { return labels.Set(w.outline.Labels).String() }

// confirmedBy reports whether the stored object that has the subject's name shows that
// the write went through.
func (p *pendingResults) confirmedBy(stored *metav1.ObjectMeta) bool {
	switch w := p.write; {
	case stored == nil || p.subject.UID != "" && p.subject.UID != stored.UID:
		return false
	case p.confirmed || p.creates && p.subject.UID != "":
		return true
	case p.creates:
		return stored.GenerateName == w.outline.GenerateName && includes(stored.Labels, w.outline.Labels) &&
			stored.CreationTimestamp.Add(clockSlack).After(p.at)
	case stored.ResourceVersion == w.oldVersion:
		return false
	case p.mutating: // later webhooks may add more, and the generation is yet to be raised
		return includes(stored.Labels, w.outline.Labels)
	default: // a write of status also changes the version
		return stored.Generation == w.outline.Generation && maps.Equal(stored.Labels, w.outline.Labels) && hasEntry(stored, w.entry)
	}
}

func hasEntry(stored *metav1.ObjectMeta, wanted engine.ManagerEntry) bool {
	return wanted == engine.ManagerEntry{} || slices.ContainsFunc(stored.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == wanted.Manager && entry.Time != nil && entry.Time.UTC().Format(time.RFC3339) == wanted.Time
	})
}

func includes(all, some map[string]string) bool {
	for key, want := range some {
		if got, ok := all[key]; !ok || got != want {
			return false
		}
	}
	return true
}

// owns reports whether the review decided a rule's result, which may be that the rule
// does not match.
func (p *pendingResults) owns(rule *engine.Rule) bool {
	inPhase := rule.Validates()
	if p.mutating {
		inPhase = rule.Mutates() && !rule.Validates() // a rule with both phases is decided in the second
	}
	w := p.write
	if w == nil || w.policies == nil {
		return false
	}
	return inPhase && w.policies.Program(rule.Program.Key) != nil && subscribes(rule, p.subject, w.resource, admissionv1.Update)
}

// subscribes reports whether a rule is sent an operation on a subject's kind, whose
// plural is resource. Subresources do not count.
func subscribes(rule *engine.Rule, subject engine.Ref, resource string, operation admissionv1.Operation) bool {
	kind := subject.GroupVersionKind()
	served := engine.APIResource{Kind: kind, Resource: kind.GroupVersion().WithResource(resource)}
	return slices.ContainsFunc(rule.Subscriptions, func(s engine.Subscription) bool {
		return slices.Contains(s.Operations, operation) && s.Selects(served, "")
	})
}

// resultCache lets reviews share equal results. Most requests have the same few, so
// holding one costs a comparison rather than a copy.
type resultCache struct {
	// limit is the length of the longest text that a report holds.
	limit  int
	seed   maphash.Seed
	recent [256]atomic.Pointer[[]engine.Result]
}

// share returns a read-only copy of what reports need of results. It shares no memory
// with the request.
func (rc *resultCache) share(results []engine.Result) []engine.Result {
	var sum uint64
	for i := range results {
		sum = sum*31 + rc.hash(&results[i])
	}
	slot := &rc.recent[sum%uint64(len(rc.recent))]
	if known := slot.Load(); known != nil && sameResults(*known, results) {
		return *known
	}
	kept := make([]engine.Result, len(results))
	for i, r := range results {
		// A copy of the whole would keep the verbatim message, which may quote a Secret.
		kept[i] = engine.Result{Rule: r.Rule, Status: r.Status, Message: r.Message, Exceptions: r.Exceptions}
		// The message of a pass is no part of a request, and is mostly its rule's one
		// constant. A string is compared with itself without being read.
		if r.Status != engine.Pass || len(r.Message) > rc.limit {
			kept[i].Message = rc.copyOf(r.Message)
		}
		if len(r.Properties) > 0 {
			kept[i].Properties = make(map[string]string, len(r.Properties))
			for key, text := range r.Properties {
				kept[i].Properties[strings.Clone(key)] = rc.copyOf(text)
			}
		}
	}
	slot.Store(&kept)
	return kept
}

// hash tells results apart well enough to choose a slot. It reads only the messages that vary.
func (rc *resultCache) hash(result *engine.Result) uint64 {
	if result.Status == engine.Pass {
		return uint64(len(result.Message))
	}
	return maphash.String(rc.seed, result.Message)
}

// copyOf keeps one byte beyond the limit, so that a report clips the copy as it would the text.
func (rc *resultCache) copyOf(text string) string {
	if len(text) > rc.limit {
		text = text[:rc.limit+1]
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
