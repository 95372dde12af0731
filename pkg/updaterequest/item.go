package updaterequest

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// triggerOverhead is about the size of a trigger's references.
const triggerOverhead = 512

// item is one trigger on its way to being stored. It shares no memory with the request.
type item struct {
	program     *engine.Program
	requestType sluicev1.RequestType
	trigger     sluicev1.Trigger
	secret      []byte
	size        int
	// review is the request's uid, for the log.
	review string
	// recoverable says that catching up can find the work again, from the stored trigger.
	recoverable bool
	// recovered says that the item comes from catching up, which will find it again if it is not stored.
	recovered bool
	// mayUseReserve lets the item exceed the queue's bounds, by reserveFactor.
	mayUseReserve bool

	// noWaiter says that nobody waits for the result, or has reported a delay.
	noWaiter bool
	// result holds the first result, and answered says that nobody will read it any more.
	result   chan result
	answered atomic.Bool
	// cancelled says that the request was refused, so the item need not be stored.
	cancelled atomic.Bool
}

// result is what came of a round of attempts.
type result struct {
	err error
	// willRetry says that another round follows.
	willRetry bool
}

func newItem(req *engine.Request, work engine.Work) *item {
	retained := req.Retain(slices.Concat(work.Rules, work.Retract))
	it := &item{
		program:     work.Program,
		requestType: sluicev1.Generate,
		trigger: sluicev1.Trigger{
			ObjectReference:    sluicev1.ObjectReference(req.Ref()),
			Operation:          admissionv1.Operation(strings.Clone(string(req.Attributes().Operation))),
			AdmittedAt:         metav1.NowMicro(),
			OldResourceVersion: req.OldResourceVersion(),
			Change:             req.Change(),
			Unstored:           !req.Stored(),
			Rules:              names(work.Rules),
			Retract:            names(work.Retract),
			Request:            sluicev1.RetainedRequest{Fields: string(retained.Fields)},
		},
		secret: retained.Secret,
		review: strings.Clone(req.Attributes().UID),
		size:   triggerOverhead + len(retained.Fields) + len(retained.Secret),
		result: make(chan result, 1),
	}
	it.size += len(it.trigger.Change)
	it.recoverable = req.Recoverable(work)
	if work.Type == engine.MutateExisting {
		it.requestType = sluicev1.Mutate
	}
	return it
}

func names(rules []*engine.Rule) []string {
	var names []string
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	return names
}

// answer hands a result to the request, and reports whether it was still waiting.
func (it *item) answer(r result) bool {
	if it.answered.Swap(true) {
		return false
	}
	it.result <- r
	return !it.noWaiter
}

// await returns the first result, or errSlow once ctx ends.
func (it *item) await(ctx context.Context) result {
	select {
	case r := <-it.result:
		return r
	case <-ctx.Done():
		if it.answered.Swap(true) {
			return <-it.result // it came at the same moment
		}
		return result{err: errSlow, willRetry: true}
	}
}
