package standby

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/server/webhookconfig"
)

const (
	// followInterval is how often the leader looks whether all follow a new phase. That makes no API call.
	followInterval = 100 * time.Millisecond
	// workInterval is the wait before unfinished work of a phase is taken up again.
	workInterval = 2 * time.Second
	// watchInterval is how often a Sluice that stands by checks that Kyverno still runs.
	watchInterval = 15 * time.Second
	// stopInterval takes its place while Kyverno is being stopped. Requests are refused for
	// as long as the webhooks of a controller that was killed go unnoticed.
	stopInterval = 500 * time.Millisecond
	// lateWork is how long after a phase has ended either engine may still store the work
	// of a request from it. Kyverno does so after its answer, and gives up after 3 s.
	lateWork = 4 * time.Second
	// maxDrain bounds the wait for the queue, and maxStall the wait for one that does not
	// shrink: the work of a write that was refused stays pending for over a minute. Kyverno's
	// queue fills meanwhile, and its own requests for what is left are kept.
	maxDrain = 2 * time.Minute
	maxStall = 15 * time.Second
)

// Work is the background work that changes hands. Each method can be repeated.
// The namespaces are Kyverno's.
type Work interface {
	// Doubtful returns those of Kyverno's requests that could apply a patch a second time.
	Doubtful(ctx context.Context, namespaces []string) ([]string, error)
	// TakeOver stores the work that Kyverno has left undone, other than the doubtful, in a move that began at a time.
	TakeOver(ctx context.Context, namespaces, doubtful []string, began time.Time) error
	// Release deletes those of Kyverno's requests whose work Sluice has done.
	Release(ctx context.Context, namespaces []string) error
	// HandBack gives up the unfinished work of Sluice's that Kyverno's requests have too.
	HandBack(ctx context.Context, namespaces []string) error
	// Pending counts the triggers that Sluice has stored, and has not tried yet.
	Pending(ctx context.Context) (int, error)
	// Forget keeps Sluice from catching up on the time in which Kyverno does the work.
	Forget(ctx context.Context) error
}

// Dependencies are the parts that a Coordinator works with. All are required.
type Dependencies struct {
	Follower *Follower
	Arbiter  *Arbiter
	// Duties are the leader's.
	Duties []*Duty
	Peers  interface {
		// Follow returns nil if every other replica follows a phase.
		Follow(phase string) error
	}
	Replicas interface {
		Intakes() (all replica.Intakes, known bool)
	}
	Policies interface{ Snapshot() *policycache.Snapshot }
	Webhooks interface {
		Coverage() *webhookconfig.Coverage
	}
	Work    Work
	Reports interface {
		DeleteAll(ctx context.Context) error
	}
}

// Coordinator acknowledges each phase, and ends TakingOver and Draining. Only the leader runs it.
type Coordinator struct {
	deps    Dependencies
	changed <-chan struct{}
}

// NewCoordinator returns a coordinator, which does nothing until it is run.
func NewCoordinator(deps Dependencies) *Coordinator {
	return &Coordinator{deps: deps, changed: deps.Follower.Subscribe()}
}

// Run works until ctx ends. It may then be called again.
func (c *Coordinator) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		state := c.deps.Follower.State()
		phaseCtx, stop := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() {
			defer close(done)
			c.conduct(phaseCtx, state)
		}()
		for ctx.Err() == nil && samePhase(c.deps.Follower.State(), state) {
			select {
			case <-ctx.Done():
			case <-c.changed:
			}
		}
		stop()
		<-done
	}
	return nil
}

func samePhase(a, b handover.State) bool { return a.Phase == b.Phase && a.Since.Equal(b.Since) }

// conduct takes the steps of one phase in order. Each is repeated until it succeeds or ctx ends.
func (c *Coordinator) conduct(ctx context.Context, state handover.State) {
	p := &phaseRun{Dependencies: c.deps, state: state, waiting: state.Waiting}
	switch state.Phase {
	case handover.StandingBy:
		p.acknowledge(ctx, p.settleQueues, p.Work.Forget)
		p.repeat(ctx, stopInterval, p.watchKyverno())
	case handover.HandingOver:
		p.acknowledge(ctx, p.recordDoubtful, p.proveInForce)
		p.repeat(ctx, stopInterval, p.watchAdmissionStop)
	case handover.TakingOver:
		p.acknowledge(ctx)
		p.until(ctx, workInterval, p.checkKyvernoLeft)
		p.until(ctx, workInterval, p.takeOver)
		p.until(ctx, followInterval, p.checkMutationSettled)
		p.enter(ctx, handover.Active)
	case handover.Active:
		p.acknowledge(ctx)
	case handover.HandingBack:
		// Kyverno drops new work once it has a thousand requests, so they may not pile up. For
		// the same reason the reports, which can take minutes, go before Kyverno starts.
		p.acknowledge(ctx, p.Reports.DeleteAll)
		p.repeat(ctx, workInterval, p.release)
	case handover.Draining:
		p.acknowledge(ctx)
		p.drain(ctx)
		p.until(ctx, workInterval, p.release)
		p.until(ctx, workInterval, p.Reports.DeleteAll) // any that were being written then
		p.enter(ctx, handover.StandingBy)
	}
}

// checkFollowed returns nil if the replicas, the leader's duties and the webhooks follow the phase.
func (p *phaseRun) checkFollowed(context.Context) error {
	phase := p.state.Phase
	if err := p.Peers.Follow(string(phase)); err != nil {
		return err
	}
	for _, duty := range p.Duties {
		if !duty.follows(phase) {
			return errors.New("the leader is starting or stopping its controllers")
		}
	}
	if coverage := p.Webhooks.Coverage(); coverage.Since == nil || coverage.StandingBy == phase.Enforces() {
		return errors.New("the webhooks are not registered for this phase yet")
	}
	return nil
}

// proveInForce returns nil if every policy has its webhook now, and still has after the
// API servers have had time to see that. Kyverno is stopped on the strength of it.
func (p *phaseRun) proveInForce(ctx context.Context) error {
	if err := p.checkCovered(); err != nil {
		return err
	}
	if err := pause(ctx, handover.Margin); err != nil {
		return err
	}
	return errors.Join(p.checkFollowed(ctx), p.checkCovered())
}

func (p *phaseRun) checkCovered() error {
	coverage := p.Webhooks.Coverage()
	if coverage.Err != nil {
		return coverage.Err
	}
	for _, program := range p.Policies.Snapshot().Enforced() {
		if err := coverage.Refused[program]; err != nil {
			return fmt.Errorf("the %s %s has no webhook: %w", program.Key.Kind, program.Key, err)
		}
		if _, covered := coverage.Since[program]; !covered {
			return fmt.Errorf("the %s %s has no webhook yet", program.Key.Kind, program.Key)
		}
	}
	return nil
}

// watchKyverno returns the step that checks that Kyverno judges requests. Until a move
// has begun, it looks only once in each watchInterval.
func (p *phaseRun) watchKyverno() step {
	var looked time.Time
	judges := true
	return func(ctx context.Context) error {
		moving := !p.Follower.State().Began.IsZero()
		if moving || time.Since(looked) >= watchInterval {
			kyverno, err := handover.Find(ctx, p.Follower.client)
			if err == nil && moving {
				err = p.removeAbandoned(ctx, kyverno, handover.Cleanup)
			}
			if err != nil {
				return err
			}
			if judges && !kyverno.Judges() {
				logr.FromContextOrDiscard(ctx).Error(errNothingEnforces, "No policy is enforced")
			}
			looked, judges = time.Now(), kyverno.Judges()
		}
		if !judges {
			return errNothingEnforces
		}
		return nil
	}
}

func (p *phaseRun) watchAdmissionStop(ctx context.Context) error {
	kyverno, err := handover.Find(ctx, p.Follower.client)
	if err != nil {
		return err
	}
	return p.removeAbandoned(ctx, kyverno, handover.Admission)
}

// checkKyvernoLeft returns nil if no request is sent to Kyverno any more, so that it stores no more work.
func (p *phaseRun) checkKyvernoLeft(ctx context.Context) error {
	kyverno, err := handover.Find(ctx, p.Follower.client)
	if err == nil && kyverno.HasWebhooks() {
		return fmt.Errorf("these webhook configurations of Kyverno's are still there: %s", strings.Join(append(kyverno.Validating, kyverno.Mutating...), ", "))
	}
	return err
}

// checkMutationSettled returns nil if nothing of Kyverno's patches new requests.
func (p *phaseRun) checkMutationSettled(ctx context.Context) error {
	_, err := p.Arbiter.PatchedElsewhere(WithStamp(ctx, ""))
	if errors.Is(err, errUnsettled) {
		return errors.New("requests are still patched by Kyverno's webhooks, or by a MutatingAdmissionPolicy that it generated")
	}
	return err
}

// recordDoubtful keeps the findings of an earlier attempt, since Sluice may have written to their targets by now.
func (p *phaseRun) recordDoubtful(ctx context.Context) error {
	namespaces, err := p.kyvernoNamespaces(ctx)
	if err != nil {
		return err
	}
	doubtful, err := p.Work.Doubtful(ctx, namespaces)
	if err != nil || len(doubtful) == 0 {
		return err
	}
	return p.update(ctx, func(s *handover.State) { s.Doubtful = sets.List(sets.New(s.Doubtful...).Insert(doubtful...)) })
}

func (p *phaseRun) takeOver(ctx context.Context) error {
	namespaces, err := p.kyvernoNamespaces(ctx)
	if err != nil {
		return err
	}
	return p.Work.TakeOver(ctx, namespaces, p.state.Doubtful, p.state.Began)
}

func (p *phaseRun) release(ctx context.Context) error {
	namespaces, err := p.kyvernoNamespaces(ctx)
	if err != nil {
		return err
	}
	return p.Work.Release(ctx, namespaces)
}

// settleQueues leaves each piece of work in one queue, at the end of the way back. Sluice
// works until Draining has ended, and the command starts Kyverno's workers only after this.
func (p *phaseRun) settleQueues(ctx context.Context) error {
	if len(p.state.Controllers) == 0 {
		return nil // no move has stopped Kyverno's workers
	}
	namespaces, err := p.kyvernoNamespaces(ctx)
	if err != nil {
		return err
	}
	if err := p.Work.Release(ctx, namespaces); err != nil {
		return err
	}
	return p.Work.HandBack(ctx, namespaces)
}

// kyvernoNamespaces returns where Kyverno keeps its UpdateRequests. Those in any other
// namespace are not Kyverno's: a tenant may have written them, with any requester.
func (p *phaseRun) kyvernoNamespaces(ctx context.Context) ([]string, error) {
	controllers := p.state.Controllers
	if len(controllers) == 0 {
		kyverno, err := handover.Find(ctx, p.Follower.client)
		if err != nil {
			return nil, err
		}
		controllers = kyverno.Controllers
	}
	var namespaces []string
	for _, c := range controllers {
		if c.Role == handover.Admission {
			namespaces = append(namespaces, c.Namespace)
		}
	}
	return namespaces, nil
}

// drain waits until the work that Sluice has stored is done.
func (p *phaseRun) drain(ctx context.Context) {
	if pause(ctx, lateWork) != nil {
		return
	}
	began := time.Now()
	shrank, fewest := began, math.MaxInt
	p.until(ctx, workInterval/4, func(ctx context.Context) error {
		pending, err := p.Work.Pending(ctx)
		if err != nil {
			return err
		}
		if pending < fewest {
			shrank, fewest = time.Now(), pending
		}
		intakes, _ := p.Replicas.Intakes()
		switch {
		case time.Since(began) > maxDrain, time.Since(shrank) > maxStall:
			return nil
		case intakes.Behind:
			return errors.New("a replica has work that it has not stored yet")
		case pending > 0:
			return fmt.Errorf("the work of %d triggers is pending", pending)
		}
		return nil
	})
}
