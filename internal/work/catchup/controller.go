package catchup

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// lookInterval is the time between looks for gaps, which make no call.
	lookInterval = time.Second
	// margin is how far the checkpoint stays behind the clock. The API server gives a
	// write 34 s, and a dead replica is noticed in about 11 s.
	margin = 35 * time.Second
	// checkpointInterval is the time between writes of the checkpoint. A longer one
	// would keep finished UpdateRequests for longer.
	checkpointInterval = 15 * time.Second
	// settleTime is how long after a gap's end its first scan starts. API servers
	// take a moment to put a webhook configuration in force.
	settleTime = 2 * time.Second
	// minRest and restFactor keep one gap after another from making scans take
	// more than a fifth of the time.
	minRest    = 5 * time.Second
	restFactor = 4
	// maxHold is how long failing scans, or a replica that is behind, may hold up
	// the checkpoint. Finished UpdateRequests pile up meanwhile.
	maxHold = time.Hour
	// callTimeout ends a call for the Lease that hangs on a dead connection.
	callTimeout = 10 * time.Second
	// maxErrorBytes bounds the error in the record.
	maxErrorBytes = 1000
)

// retries is the wait after a scan that failed.
var retries = backoff.Exponential{Initial: minRest, Max: 5 * time.Minute}

// Dependencies are the parts that a Controller works with. All are required.
type Dependencies struct {
	Scanner interface {
		CatchUp(ctx context.Context, set *engine.Set, rules Rules, since time.Time) (Outcome, error)
	}
	// Leases are those of Sluice's namespace.
	Leases   coordinationclient.LeaseInterface
	Policies interface{ Snapshot() *policycache.Snapshot }
	Webhooks interface {
		Coverage() *webhookconfig.Coverage
	}
	Replicas interface {
		Intakes() (all replica.Intakes, known bool)
	}
	Events interface {
		PolicyError(program *engine.Program, trigger engine.Ref, note string)
	}
}

// Controller notices gaps in admission, and has them scanned. Only the leader runs it.
type Controller struct {
	deps       Dependencies
	checkpoint atomic.Pointer[time.Time]
}

// NewController returns a controller, which does nothing until it is run.
func NewController(deps Dependencies) *Controller { return &Controller{deps: deps} }

// Checkpoint returns a time before which no scan will look. UpdateRequests that
// finished after it must be kept. It is zero while it is not known.
func (c *Controller) Checkpoint() time.Time {
	if checkpoint := c.checkpoint.Load(); checkpoint != nil {
		return *checkpoint
	}
	return time.Time{}
}

// Run works until ctx ends. It may then be called again.
func (c *Controller) Run(ctx context.Context) error {
	defer c.checkpoint.Store(nil)
	t := &term{Controller: c}
	for ctx.Err() == nil {
		if err := t.look(ctx); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot keep the checkpoint of catching up")
		}
		select {
		case <-ctx.Done():
		case <-time.After(lookInterval):
		}
	}
	return nil
}

// term is the state of one Run.
type term struct {
	*Controller
	loaded bool
	// current is the record as it should be, and stored as it is.
	current, stored record

	policies *policycache.Snapshot
	rules    Rules
	// policiesSeen is when policies was last found to be current.
	policiesSeen time.Time

	gaps gaps
	// due is when the checkpoint is moved next, and rested the soonest that a new gap may make that.
	due, rested time.Time
	// failures counts the scans in a row that failed, and heldSince is when the
	// checkpoint was first due without moving.
	failures  int
	heldSince time.Time
}

// look does what is due now.
func (t *term) look(ctx context.Context) error {
	if !t.loaded {
		if err := t.load(ctx); err != nil {
			return err
		}
	}
	now := time.Now()
	t.followPolicies(now)
	t.advance(ctx, now)
	return t.save(ctx)
}

// load reads what the last leader left. Without a record nothing tells handled
// triggers from others, so catching up starts from now.
func (t *term) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	text, err := readRecord(ctx, t.deps.Leases)
	if err != nil {
		return err
	}
	if text != "" {
		if t.stored, err = parseRecord(text); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Catching up starts anew")
		}
	}
	t.current, t.loaded = t.stored, true
	now := time.Now().UTC().Truncate(time.Second)
	if t.current.Checkpoint.IsZero() || t.current.Checkpoint.After(now) { // the last leader's clock may have been wrong
		t.current.Checkpoint = now
	} else {
		t.gaps.inherited = true
	}
	return nil
}

// followPolicies keeps the rules and their ages current.
func (t *term) followPolicies(now time.Time) {
	if policies := t.deps.Policies.Snapshot(); policies != t.policies {
		// An edit that only removes fields leaves no time in the policy, but it came
		// about when the last look was, or later.
		notBefore := t.policiesSeen.Add(-lookInterval)
		t.policies, t.rules = policies, RulesOf(policies)
		t.current.Rules = t.current.Rules.date(t.rules, notBefore)
	}
	t.policiesSeen = now
}

// advance moves the checkpoint if that is due, after a scan if there is a gap.
func (t *term) advance(ctx context.Context, now time.Time) {
	coverage := t.deps.Webhooks.Coverage()
	intakes, known := t.deps.Replicas.Intakes()
	if !known || coverage.Since == nil {
		return
	}
	found := t.gaps.observe(now, coverage, intakes.Epoch, t.rules)
	// While the webhooks are switched off the gap has no end, and no UpdateRequests pile up.
	if coverage.ValidationOff {
		t.heldSince = time.Time{}
		return
	}
	if found {
		soonest := later(now.Add(settleTime), t.rested)
		if t.due.IsZero() || soonest.Before(t.due) {
			t.due = soonest
		}
		t.due = later(t.due, t.rested)
	}
	if now.Before(t.due) {
		return
	}
	if t.heldSince.IsZero() {
		t.heldSince = now
	}
	mayHold := now.Sub(t.heldSince) < maxHold
	// Work that waits in a replica's memory has no UpdateRequest yet, so a scan would
	// repeat it, and a checkpoint beyond it would lose it with the replica.
	if intakes.Behind && mayHold {
		return
	}
	if rules := t.gaps.affected(t.rules); len(rules) > 0 && !t.scan(ctx, rules, mayHold) {
		return
	}

	t.heldSince, t.failures, t.current.Error = time.Time{}, 0, ""
	t.current.Checkpoint = later(t.current.Checkpoint, now.Add(-margin).UTC().Truncate(time.Second))
	t.current.expireMissed(now, func(policy sluicev1.PolicyReference) bool {
		entry, _ := t.policies.Entry(keyOf(policy))
		return entry.UID == policy.UID
	})
	t.due = now.Add(checkpointInterval)
	if t.gaps.closeBefore(now.Add(-margin)) {
		t.due = later(now.Add(margin), t.rested) // by then one more scan can close what is open
	}
}

// scan catches up from the checkpoint, and reports whether that may now move on.
func (t *term) scan(ctx context.Context, rules Rules, mayRetry bool) bool {
	log := logr.FromContextOrDiscard(ctx).WithValues("since", t.current.Checkpoint)
	start := time.Now()
	scanning, cancel := context.WithTimeout(ctx, maxHold)
	defer cancel()
	outcome, err := t.deps.Scanner.CatchUp(scanning, t.policies.All(), rules, t.current.Checkpoint)
	if ctx.Err() != nil {
		return false
	}
	t.rested = time.Now().Add(max(minRest, restFactor*time.Since(start)))
	if outcome.Stored > 0 {
		log.Info("Caught up on triggers that were admitted without their work", "triggers", outcome.Stored)
	}
	t.report(ctx, outcome.Missed)
	if err == nil {
		return true
	}
	cause := records.Clip(err.Error(), maxErrorBytes)
	if mayRetry {
		log.Error(err, "Cannot catch up yet")
		t.current.Error = cause
		t.rested = later(t.rested, time.Now().Add(retries.Jittered(t.failures)))
		t.due = t.rested
		t.failures++
		return false
	}
	log.Error(err, "Gave up catching up")
	var missed []Missed
	for rule := range rules {
		missed = append(missed, Missed{
			Policy: records.Policy(rule.Program), Rule: rule.Name,
			Time: t.current.Checkpoint, Reason: "catching up kept failing: " + records.Clip(cause, maxErrorBytes/5),
		})
	}
	t.report(ctx, missed)
	return true
}

// report records what cannot be caught up, and tells each policy's owner.
func (t *term) report(ctx context.Context, found []Missed) {
	for _, m := range t.current.addMissed(found) {
		key, trigger := keyOf(m.Policy), engine.Ref(m.Trigger)
		logr.FromContextOrDiscard(ctx).Info("Cannot catch up on a trigger",
			"policy", key.String(), "rule", m.Rule, "trigger", trigger.String(), "reason", m.Reason)
		if program := t.policies.All().Program(key); program != nil && m.Trigger.Name != "" {
			t.deps.Events.PolicyError(program, trigger, fmt.Sprintf("rule %s may have missed a %s, which cannot be caught up: %s", m.Rule, m.Operation, m.Reason))
		}
	}
}

// save writes the record if it has changed. Without rules the checkpoint alone is
// not worth a write: no rule that is made later runs for writes before it.
func (t *term) save(ctx context.Context) error {
	progress := t.current.Progress
	if len(t.rules) == 0 && !t.stored.Checkpoint.IsZero() {
		progress.Checkpoint = t.stored.Checkpoint
	}
	if !sameProgress(progress, t.stored.Progress) || !maps.Equal(t.current.Rules, t.stored.Rules) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if err := writeRecord(ctx, t.deps.Leases, t.current); err != nil {
			return err
		}
		t.stored = t.current
	}
	t.checkpoint.Store(new(t.current.Checkpoint))
	return nil
}

func sameProgress(a, b Progress) bool {
	sameMissed := len(a.Missed)+len(b.Missed) == 0 || reflect.DeepEqual(a.Missed, b.Missed)
	return a.Checkpoint.Equal(b.Checkpoint) && a.Error == b.Error && a.Truncated == b.Truncated && sameMissed
}

func keyOf(policy sluicev1.PolicyReference) engine.Key {
	return engine.Key{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}
}
