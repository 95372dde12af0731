// Package results defines where the results of rules go. Its subpackages turn them
// into Events, metrics and reports, and produce them by scanning stored objects.
package results

import (
	"context"

	"sluice.dev/sluice/pkg/engine"
)

// Sink is told of every evaluation of a rule. Its methods must not block, and must
// be safe for concurrent use. Their arguments are read-only, and a slice of results must
// not be kept. The results of one policy are adjacent.
type Sink interface {
	// Observe is given the verdict on an admission request, dry runs included.
	Observe(ctx context.Context, request *engine.Request, response engine.Response)
	// Scanned is given the results for a stored object, whether or not they changed.
	Scanned(subject engine.Ref, results []engine.Result)
	// Worked is given the result of a background rule, with the numbers of objects
	// that it created and patched. The trigger has a kind, a namespace and a name.
	Worked(trigger engine.Ref, result engine.Result, generated, mutated int)
}

// Sinks is a Sink that passes everything on to each of its elements.
type Sinks []Sink

// Observe implements Sink.
func (s Sinks) Observe(ctx context.Context, request *engine.Request, response engine.Response) {
	for _, sink := range s {
		sink.Observe(ctx, request, response)
	}
}

// Scanned implements Sink.
func (s Sinks) Scanned(subject engine.Ref, results []engine.Result) {
	for _, sink := range s {
		sink.Scanned(subject, results)
	}
}

// Worked implements Sink.
func (s Sinks) Worked(trigger engine.Ref, result engine.Result, generated, mutated int) {
	for _, sink := range s {
		sink.Worked(trigger, result, generated, mutated)
	}
}
