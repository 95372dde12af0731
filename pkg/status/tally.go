package status

import (
	"context"
	"sync"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine"
)

// tallies holds what each rule has done since the last collection. A review takes its
// one lock once, which costs far less than a lock for each of many policies.
type tallies struct {
	mu     sync.Mutex
	byRule map[*engine.Rule]*tally
}

// tally holds the counts of one rule.
type tally struct {
	kyvernov1.Counts
	// policyBlocked and policyMutated are what the rule adds to its policy's counts. A
	// review that several rules of a policy block or mutate counts for only the first.
	policyBlocked, policyMutated int64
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
// It allocates only for a rule that it has not seen since the last collection.
func (a *Aggregator) record(results []engine.Result, denied bool) {
	a.tallies.mu.Lock()
	defer a.tallies.mu.Unlock()
	var lastBlocking, lastMutating *engine.Program
	for i := range results {
		result := &results[i]
		t := a.tallies.count(result)
		switch rule := result.Rule; {
		case denied && result.Blocks:
			t.ResourcesBlockedCount++
			if rule.Program != lastBlocking {
				lastBlocking = rule.Program
				t.policyBlocked++
			}
		case !denied && result.Status == engine.Pass && rule.Mutates() && !result.Unchanged:
			t.ResourcesMutatedCount++
			if rule.Program != lastMutating {
				lastMutating = rule.Program
				t.policyMutated++
			}
		}
	}
}

// Worked counts one evaluation of a background rule, and the objects
// that it made for the first time or patched.
func (a *Aggregator) Worked(_ engine.Ref, result engine.Result, generated, mutated int) {
	a.tallies.mu.Lock()
	defer a.tallies.mu.Unlock()
	t := a.tallies.count(&result)
	t.ResourcesGeneratedCount += int64(generated)
	t.ResourcesMutatedCount += int64(mutated)
	t.policyMutated += int64(mutated)
}

// count adds one evaluation, and returns its rule's tally. The caller holds ts.mu.
func (ts *tallies) count(result *engine.Result) *tally {
	t := ts.byRule[result.Rule]
	if t == nil {
		if ts.byRule == nil {
			ts.byRule = map[*engine.Rule]*tally{}
		}
		t = new(tally)
		ts.byRule[result.Rule] = t
	}
	t.EvaluationCount++
	t.ExecutionNanoseconds += int64(result.Duration)
	switch result.Status {
	case engine.Pass:
		t.RulesAppliedCount++
	case engine.Fail:
		t.ViolationCount++
	case engine.Error:
		t.RulesFailedCount++
	}
	return t
}

// take returns the tallies, and leaves none behind.
func (ts *tallies) take() map[*engine.Rule]*tally {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	taken := ts.byRule
	ts.byRule = nil
	return taken
}

// collect moves every tally into its policy's pending delta. The caller holds a.mu.
func (a *Aggregator) collect() {
	for rule, t := range a.tallies.take() {
		pending := &a.policy(rule.Program.Key, rule.Program.UID).pending
		if pending.rules == nil {
			pending.rules = map[string]kyvernov1.Counts{}
		}
		pending.rules[rule.Name] = sum(pending.rules[rule.Name], t.Counts)
		ofPolicy := t.Counts
		ofPolicy.ResourcesBlockedCount, ofPolicy.ResourcesMutatedCount = t.policyBlocked, t.policyMutated
		pending.total = sum(pending.total, ofPolicy)
	}
}
