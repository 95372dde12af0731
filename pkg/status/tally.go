package status

import (
	"context"
	"sync"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine"
)

// tally holds what one program has done since it was last collected.
type tally struct {
	mu sync.Mutex
	// rules is indexed by Rule.Index.
	rules []kyvernov1.Counts
	// blocked and mutated are the policy's, which are not sums over its rules.
	blocked, mutated int64
	dirty            bool
	// retired is set when the tally leaves the Aggregator's map.
	retired bool
}

// Observe counts the results of an admission review, unless it is a dry run.
func (a *Aggregator) Observe(_ context.Context, request *engine.Request, response engine.Response) {
	if !request.Attributes().DryRun {
		a.record(response.Results, response.Denied())
	}
}

// Scanned does nothing, since every scan would count the same objects again.
func (*Aggregator) Scanned(engine.Ref, []engine.Result) {}

// record counts the results of one review, in which those of a policy must be
// adjacent. denied says that the request was refused, for whatever reason.
//
// It allocates only the first time that it sees a program.
func (a *Aggregator) record(results []engine.Result, denied bool) {
	for i := 0; i < len(results); {
		program := results[i].Rule.Program
		t := a.lockTally(program)
		var blocked, mutated int64
		for ; i < len(results) && results[i].Rule.Program == program; i++ {
			result := &results[i]
			counts := t.count(result)
			switch {
			case denied && result.Blocks:
				counts.ResourcesBlockedCount++
				blocked = 1
			case !denied && result.Status == engine.Pass && result.Rule.Mutates() && !result.Unchanged:
				counts.ResourcesMutatedCount++
				mutated = 1
			}
		}
		t.blocked += blocked
		t.mutated += mutated
		t.mu.Unlock()
	}
}

// Worked counts one evaluation of a background rule, and the objects
// that it made for the first time or patched.
func (a *Aggregator) Worked(_ engine.Ref, result engine.Result, generated, mutated int) {
	t := a.lockTally(result.Rule.Program)
	defer t.mu.Unlock()
	counts := t.count(&result)
	counts.ResourcesGeneratedCount += int64(generated)
	counts.ResourcesMutatedCount += int64(mutated)
	t.mutated += int64(mutated)
}

func (a *Aggregator) lockTally(program *engine.Program) *tally {
	for {
		found, ok := a.tallies.Load(program)
		if !ok {
			found, _ = a.tallies.LoadOrStore(program, &tally{rules: make([]kyvernov1.Counts, len(program.Rules))})
		}
		t := found.(*tally)
		t.mu.Lock()
		if !t.retired {
			return t
		}
		t.mu.Unlock()
	}
}

// count adds one evaluation, and returns its rule's counts.
func (t *tally) count(result *engine.Result) *kyvernov1.Counts {
	t.dirty = true
	counts := &t.rules[result.Rule.Index]
	counts.EvaluationCount++
	counts.ExecutionNanoseconds += int64(result.Duration)
	switch result.Status {
	case engine.Pass:
		counts.RulesAppliedCount++
	case engine.Fail:
		counts.ViolationCount++
	case engine.Error:
		counts.RulesFailedCount++
	}
	return counts
}

// collect moves every tally into its policy's pending delta, and lets go of
// programs that have been replaced. The caller holds a.mu.
func (a *Aggregator) collect() {
	for key, value := range a.tallies.Range {
		program, t := key.(*engine.Program), value.(*tally)
		entry, ok := a.lookup(program.Key)
		t.mu.Lock()
		if t.dirty {
			t.drain(program, &a.policy(program.Key, program.UID).pending)
		}
		if !ok || entry.Program != program {
			t.retired = true
			a.tallies.Delete(program)
		}
		t.mu.Unlock()
	}
}

func (t *tally) drain(program *engine.Program, into *delta) {
	if into.rules == nil {
		into.rules = map[string]kyvernov1.Counts{}
	}
	var total kyvernov1.Counts
	for i, counts := range t.rules {
		if counts.EvaluationCount > 0 {
			name := program.Rules[i].Name
			into.rules[name] = sum(into.rules[name], counts)
			total = sum(total, counts)
		}
	}
	total.ResourcesBlockedCount, total.ResourcesMutatedCount = t.blocked, t.mutated
	into.total = sum(into.total, total)
	clear(t.rules)
	t.blocked, t.mutated, t.dirty = 0, 0, false
}
