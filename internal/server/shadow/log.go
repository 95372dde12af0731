// Package shadow replaces every part that would act on the cluster with one that only logs,
// so that Sluice can be tried beside another policy engine.
package shadow

import (
	"context"
	"encoding/json"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"

	"sluice.dev/sluice/pkg/engine"
)

// action is something that Sluice would have done: a label, and a line in the log.
type action struct{ label, message string }

var (
	deny           = action{"deny", "Would have denied a request"}
	warn           = action{"warn", "Would have warned the requester"}
	audit          = action{"audit", "Would have reported a violation"}
	mutate         = action{"mutate", "Would have patched an object"}
	generate       = action{"generate", "Would have generated objects"}
	retract        = action{"retract", "Would have deleted generated objects"}
	mutateExisting = action{"mutateExisting", "Would have patched existing objects"}
	post           = action{"post", "Would have sent a POST"}
)

// Log logs and counts what Sluice would have done. It is the admission
// handler's observer and dispatcher, and a prometheus.Collector.
type Log struct {
	prometheus.Collector
	actions *prometheus.CounterVec
}

// NewLog returns a Log with every count at zero.
func NewLog() *Log {
	actions := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_shadow_actions_total", Help: "What Sluice would have done, were it not in shadow mode.",
	}, []string{"action"})
	for _, a := range []action{deny, warn, audit, mutate, generate, retract, mutateExisting, post} {
		actions.WithLabelValues(a.label)
	}
	return &Log{Collector: actions, actions: actions}
}

// Observe notes each rule that would have had an effect. It never logs the
// response's denial, warnings or patched values, which may quote a Secret.
func (l *Log) Observe(ctx context.Context, request *engine.Request, response engine.Response) {
	for i := range response.Results {
		r := &response.Results[i]
		note := func(a action) {
			l.noteRule(ctx, a, request, r.Rule, "result", r.Status.String(), "message", r.Message)
		}
		switch {
		case r.Blocks:
			note(deny)
		case response.Denied():
		case r.Rule.Mutates() && r.Status == engine.Pass && len(response.Patch) > 0:
			l.noteRule(ctx, mutate, request, r.Rule, "changes", summarizePatch(response.Patch))
		case r.Warns:
			note(warn)
		case r.Status == engine.Fail:
			note(audit)
		}
	}
}

// Dispatch notes background work, and stores none.
func (l *Log) Dispatch(ctx context.Context, request *engine.Request, work []engine.Work) (warnings []string, _ error) {
	for _, w := range work {
		a := generate
		if w.Type == engine.MutateExisting {
			a = mutateExisting
		}
		for _, rule := range w.Rules {
			l.noteRule(ctx, a, request, rule)
		}
		for _, rule := range w.Retract {
			l.noteRule(ctx, retract, request, rule)
		}
	}
	return nil, nil
}

func (l *Log) noteRule(ctx context.Context, a action, request *engine.Request, rule *engine.Rule, more ...any) {
	key, attributes := rule.Program.Key, request.Attributes()
	l.note(ctx, a, append([]any{
		"policyKind", key.Kind, "policy", key.String(), "rule", rule.Name,
		"operation", attributes.Operation, "object", request.Ref().String(), "user", attributes.User.Username, "dryRun", attributes.DryRun,
	}, more...)...)
}

func (l *Log) note(ctx context.Context, a action, fields ...any) {
	l.actions.WithLabelValues(a.label).Inc()
	logr.FromContextOrDiscard(ctx).WithValues("action", a.label).Info(a.message, fields...)
}

// summarizePatch returns the first operations of a JSON Patch, without their values.
func summarizePatch(patch []byte) (changes []string) {
	const most = 20 // enough to recognize a patch, in a line that log stores accept
	var operations []struct{ Op, Path string }
	_ = json.Unmarshal(patch, &operations) // the engine encoded it
	for _, o := range operations[:min(len(operations), most)] {
		changes = append(changes, o.Op+" "+o.Path)
	}
	return changes
}
