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
	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// reconcileInterval is the time between checks for gaps. A check makes no API call.
	reconcileInterval = time.Second
	// storedInterval is the time between checks whether the replicas have stored their work.
	storedInterval = 100 * time.Millisecond
	// checkpointLag is how far the checkpoint stays behind the clock. The API server gives a
	// write 34 s, and a dead replica is noticed in about 11 s.
	checkpointLag = 35 * time.Second
	// checkpointInterval is the time between writes of the checkpoint. A longer one
	// would keep finished UpdateRequests for longer.
	checkpointInterval = 15 * time.Second
	// settleTime is how long after a gap's end its first scan starts. API servers
	// take a moment to put a webhook configuration in force.
	settleTime = 2 * time.Second
	// After a scan, the next waits scanPauseFactor times as long as that one worked, and
	// at least minScanPause. Scans then work for at most a fifth of the time, however
	// many gaps there are. The time that a scan waits does not count as work.
	minScanPause    = 5 * time.Second
	scanPauseFactor = 4
	// maxHold is how long failing scans, or a replica that is behind, may hold up
	// the checkpoint. Finished UpdateRequests pile up meanwhile.
	maxHold = time.Hour
	// retryGrace is how long failing scans are still repeated after maxHold, which a
	// replica that was behind may have used up. It holds several of the longest retries.
	retryGrace = 20 * time.Minute
	// callTimeout ends a call for the Lease that hangs on a dead connection.
	callTimeout = 10 * time.Second
	// maxErrorBytes bounds the error in the record.
	maxErrorBytes = 1000
)

// retries is the wait after a scan that failed.
var retries = backoff.Exponential{Initial: minScanPause, Max: 5 * time.Minute}

// Dependencies are the parts that a Controller works with. All are required.
type Dependencies struct {
	Scanner interface {
		CatchUp(ctx context.Context, search Search) (Outcome, error)
	}
	// Leases are those of Sluice's namespace.
	Leases   coordinationclient.LeaseInterface
	Policies interface{ Snapshot() *policycache.Snapshot }
	// Coverage returns the current state of the webhook configurations.
	Coverage func() Coverage
	Replicas interface {
		Intakes() (all replica.Intakes, known bool)
	}
	Events interface {
		PolicyError(program *engine.Program, trigger engine.Ref, note string)
	}
	// Resync has all synchronized objects checked against their triggers. It must not block.
	Resync func()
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
	l := &leadership{Controller: c}
	for ctx.Err() == nil {
		if err := l.reconcile(ctx); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot keep the checkpoint of catching up")
		}
		select {
		case <-ctx.Done():
		case <-time.After(reconcileInterval):
		}
	}
	return nil
}

// leadership is the state of one Run.
type leadership struct {
	*Controller
	loaded bool
	// current is the record as it should be, and stored as it is.
	current, stored record

	policies *policycache.Snapshot
	rules    Rules
	// policiesSeen is when policies was last found to be current.
	policiesSeen time.Time

	gaps gaps
	// due is when the checkpoint is moved next. A new gap brings that forward, but
	// not to before earliestScan.
	due, earliestScan time.Time
	// failures counts the scans in a row that failed, and heldSince is when the
	// checkpoint was first due without moving.
	failures  int
	heldSince time.Time
}

// reconcile does what is due now.
func (l *leadership) reconcile(ctx context.Context) error {
	if !l.loaded {
		if err := l.load(ctx); err != nil {
			return err
		}
	}
	now := time.Now()
	l.followPolicies(now)
	l.advance(ctx, now)
	return l.save(ctx)
}

// load reads what the last leader left. Without a record, handled triggers cannot
// be told from missed ones, so catching up starts from now.
func (l *leadership) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	text, err := readRecord(ctx, l.deps.Leases)
	if err != nil {
		return err
	}
	if text != "" {
		if l.stored, err = parseRecord(text); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Catching up starts anew")
		}
	}
	l.current = l.stored
	l.loaded = true
	now := time.Now().UTC().Truncate(time.Second)
	if l.current.Checkpoint.IsZero() || l.current.Checkpoint.After(now) { // the last leader's clock may have been wrong
		l.current.Checkpoint = now
	} else {
		l.gaps.afterEarlierLeader = true
	}
	return nil
}

// followPolicies keeps the rules and their ages current.
func (l *leadership) followPolicies(now time.Time) {
	if policies := l.deps.Policies.Snapshot(); policies != l.policies {
		// An edit that only removes fields leaves no time in the policy's managed fields.
		// It cannot be much older than the last reconcile, which did not see it.
		notBefore := l.policiesSeen.Add(-reconcileInterval)
		l.rules = RulesOf(policies)
		ages := l.current.Rules.apply(l.rules, notBefore)
		if l.policies != nil { // the start of a leadership is a gap for all rules
			l.gaps.await(l.current.Rules, ages)
		}
		l.policies, l.current.Rules = policies, ages
	}
	l.policiesSeen = now
}

// advance moves the checkpoint if that is due, after a scan if there is a gap.
func (l *leadership) advance(ctx context.Context, now time.Time) {
	coverage := l.deps.Coverage()
	intakes, known := l.deps.Replicas.Intakes()
	if !known || coverage.Programs == nil {
		return
	}
	found := l.gaps.observe(now, coverage, intakes.Epoch, l.rules)
	// While the webhooks are switched off the gap has no end, and no UpdateRequests pile up.
	if coverage.Suspended {
		l.heldSince = time.Time{}
		return
	}
	if found {
		soonest := later(now.Add(settleTime), l.earliestScan)
		if l.due.IsZero() || soonest.Before(l.due) {
			l.due = soonest
		}
		l.due = later(l.due, l.earliestScan)
	}
	if now.Before(l.due) {
		return
	}
	if l.heldSince.IsZero() {
		l.heldSince = now
	}
	mayHold := now.Sub(l.heldSince) < maxHold
	// Work that waits in a replica's memory has no UpdateRequest yet, so a scan would
	// have to wait for it, and a checkpoint beyond it would lose it with the replica.
	if intakes.Behind && mayHold {
		return
	}
	mayRetry := now.Sub(l.heldSince) < maxHold+retryGrace
	if rules := l.gaps.affected(l.rules); len(rules) > 0 && !l.scan(ctx, rules, mayRetry) {
		return
	}

	l.heldSince = time.Time{}
	l.failures = 0
	l.current.Error = ""
	l.current.Checkpoint = later(l.current.Checkpoint, now.Add(-checkpointLag).UTC().Truncate(time.Second))
	l.current.expireMissed(now, func(policy sluicev1.PolicyReference) bool {
		entry, _ := l.policies.Entry(keyOf(policy))
		return entry.UID == policy.UID
	})
	l.due = now.Add(checkpointInterval)
	if l.gaps.closeBefore(now.Add(-checkpointLag)) {
		l.due = later(now.Add(checkpointLag), l.earliestScan) // by then one more scan can close what is open
	}
	// A scan does not find the triggers that were deleted, or that left a rule.
	if l.gaps.resync {
		l.gaps.resync = false
		l.deps.Resync()
	}
}

// scan catches up from the checkpoint, and reports whether that may now move on.
func (l *leadership) scan(ctx context.Context, rules Rules, mayRetry bool) bool {
	log := logr.FromContextOrDiscard(ctx).WithValues("since", l.current.Checkpoint)
	start := time.Now()
	scanning, cancel := context.WithTimeout(ctx, maxHold)
	defer cancel()
	outcome, err := l.deps.Scanner.CatchUp(scanning, Search{Set: l.policies.All(), Rules: rules, Since: l.current.Checkpoint, AwaitStored: l.awaitStored})
	if ctx.Err() != nil {
		return false
	}
	worked := time.Since(start) - outcome.Waited
	l.earliestScan = time.Now().Add(max(minScanPause, scanPauseFactor*worked))
	if outcome.Stored > 0 {
		log.Info("Caught up on triggers that were admitted without their work", "triggers", outcome.Stored)
	}
	l.report(ctx, append(l.gaps.untraceable(rules), outcome.Missed...))
	if err == nil {
		return true
	}
	cause := clip.After(err.Error(), maxErrorBytes)
	if mayRetry {
		log.Error(err, "Cannot catch up yet")
		l.current.Error = cause
		l.earliestScan = later(l.earliestScan, time.Now().Add(retries.Jittered(l.failures)))
		l.due = l.earliestScan
		l.failures++
		return false
	}
	log.Error(err, "Gave up catching up")
	var missed []Missed
	for rule := range rules {
		missed = append(missed, Missed{
			Policy: records.Policy(rule.Program), Rule: rule.Name,
			Time: l.current.Checkpoint, Reason: "catching up kept failing: " + clip.After(cause, maxErrorBytes/5),
		})
	}
	l.report(ctx, missed)
	return true
}

// awaitStored returns once every replica has stored the work of all that it has admitted
// so far, or the checkpoint has been held for long enough.
func (l *leadership) awaitStored(ctx context.Context) {
	called := time.Now()
	for ctx.Err() == nil && time.Since(l.heldSince) < maxHold {
		if intakes, known := l.deps.Replicas.Intakes(); known && !intakes.StoredBefore.Before(called) {
			return
		}
		notify.Pause(ctx, storedInterval)
	}
}

// report records what cannot be caught up, and tells each policy's owner.
func (l *leadership) report(ctx context.Context, found []Missed) {
	for _, m := range l.current.addMissed(found) {
		key, trigger := keyOf(m.Policy), engine.Ref(m.Trigger)
		logr.FromContextOrDiscard(ctx).Info("Cannot catch up on a trigger",
			"policy", key.String(), "rule", m.Rule, "trigger", trigger.String(), "reason", m.Reason)
		if program := l.policies.All().Program(key); program != nil && m.Trigger.Name != "" {
			l.deps.Events.PolicyError(program, trigger, fmt.Sprintf("rule %s may have missed a %s, which cannot be caught up: %s", m.Rule, m.Operation, m.Reason))
		}
	}
}

// save writes the record if it has changed. Without rules the checkpoint alone is
// not worth a write: no rule that is made later runs for writes before it.
func (l *leadership) save(ctx context.Context) error {
	progress := l.current.Progress
	if len(l.rules) == 0 && !l.stored.Checkpoint.IsZero() {
		progress.Checkpoint = l.stored.Checkpoint
	}
	if !sameProgress(progress, l.stored.Progress) || !maps.Equal(l.current.Rules, l.stored.Rules) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if err := writeRecord(ctx, l.deps.Leases, l.current); err != nil {
			return err
		}
		l.stored = l.current
	}
	l.checkpoint.Store(new(l.current.Checkpoint))
	return nil
}

func sameProgress(a, b Progress) bool {
	sameMissed := len(a.Missed)+len(b.Missed) == 0 || reflect.DeepEqual(a.Missed, b.Missed)
	return a.Checkpoint.Equal(b.Checkpoint) && a.Error == b.Error && a.Truncated == b.Truncated && sameMissed
}

func keyOf(policy sluicev1.PolicyReference) engine.Key {
	return engine.Key{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}
}
