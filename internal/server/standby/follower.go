// Package standby is the server's side of a move from Kyverno and back. Package
// handover has the protocol.
//
// On every replica, a [Follower] knows the phase, and an [Arbiter] says which engine
// patches a request. A [Duty] is a part of the server that runs only in some phases.
// On the leader, the [Coordinator] acknowledges each phase, and does the work that ends one.
package standby

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/notify"
)

const (
	// retryDelay is the wait after a call that failed.
	retryDelay = time.Second
	// callTimeout ends calls that hang on a dead connection.
	callTimeout = 30 * time.Second
)

// Follower follows the stored state.
type Follower struct {
	client kubernetes.Interface
	store  *handover.Store
	// own are the names of Sluice's validating webhook configurations.
	own []string

	// state is nil until known is closed.
	state   atomic.Pointer[handover.State]
	known   chan struct{}
	changes notify.Hub
	// atStart is what the replica found of Kyverno when it started, if it looked.
	atStart atomic.Pointer[handover.Installation]
}

// NewFollower returns a follower, which knows no phase until it is run. The
// configurations are the names of Sluice's validating ones.
func NewFollower(client kubernetes.Interface, namespace string, configurations []string) *Follower {
	return &Follower{client: client, store: handover.NewStore(client, namespace), own: configurations, known: make(chan struct{})}
}

// Known is closed once the phase is known.
func (f *Follower) Known() <-chan struct{} { return f.known }

// Phase returns the current phase, or "" if it is not known yet.
func (f *Follower) Phase() handover.Phase {
	if state := f.state.Load(); state != nil {
		return state.Phase
	}
	return ""
}

// State returns the current state, which is zero if it is not known yet.
func (f *Follower) State() handover.State {
	if state := f.state.Load(); state != nil {
		return *state
	}
	return handover.State{}
}

// Subscribe returns a channel that signals each change of the state.
func (f *Follower) Subscribe() <-chan struct{} { return f.changes.Subscribe() }

// WorkerUsername returns the user that Kyverno's background controller acts as, or "" if that is not known.
func (f *Follower) WorkerUsername() string {
	controllers := f.State().Controllers
	if found := f.atStart.Load(); found != nil {
		controllers = slices.Concat(controllers, found.Controllers)
	}
	for _, c := range controllers {
		if c.Role == handover.Background {
			return "system:serviceaccount:" + c.Namespace + ":" + c.Name
		}
	}
	return ""
}

// Run follows the state until ctx ends. It is called once.
func (f *Follower) Run(ctx context.Context) error {
	var group sync.WaitGroup
	defer group.Wait()
	changed := make(chan struct{}, 1)
	informer := f.store.Informer()
	if _, err := informer.AddEventHandler(cluster.OnChange(func() { notify.Send(changed) })); err != nil {
		return err
	}
	group.Go(func() { informer.RunWithContext(ctx) })
	for ctx.Err() == nil {
		var again <-chan time.Time
		if err := f.sync(ctx); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot follow the state of the handover", "phase", f.Phase())
			again = time.After(retryDelay)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-again:
		}
	}
	return nil
}

// sync reads the state live, so that it never goes back behind a write of its own.
func (f *Follower) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	last := f.state.Load()
	state, err := f.store.Get(ctx)
	switch {
	case errors.Is(err, handover.ErrNoState):
		state, err = f.create(ctx, last)
	case err == nil && last == nil && state.Phase == handover.StandingBy:
		state, err = f.confirmStandingBy(ctx, state)
	case err == nil && last == nil && state.Phase.Enforces():
		state, err = f.confirmEnforcing(ctx, state)
	}
	if err == nil {
		f.publish(ctx, state)
	}
	return err
}

func (f *Follower) publish(ctx context.Context, state handover.State) {
	last := f.state.Swap(&state)
	if last == nil {
		close(f.known)
	}
	if last == nil || last.Phase != state.Phase {
		logPhase(ctx, state.Phase)
	}
	f.changes.Notify()
}

func logPhase(ctx context.Context, phase handover.Phase) {
	log := logr.FromContextOrDiscard(ctx).WithValues("phase", phase)
	if phase.Enforces() {
		log.Info("Enforcing policies")
	} else {
		log.Info("Standing by beside Kyverno: Sluice enforces no policy until `sluice migrate` is run")
	}
}

// create stores the first state, or the last one again if somebody has deleted it.
// It returns what is stored then, which may be another replica's.
func (f *Follower) create(ctx context.Context, last *handover.State) (handover.State, error) {
	if last == nil {
		first, err := f.firstState(ctx)
		if err != nil {
			return handover.State{}, err
		}
		last = &first
	}
	if err := f.store.Create(ctx, *last); err != nil {
		// A quota or a policy that refuses the ConfigMap must not keep the replica from serving.
		f.publish(ctx, *last)
		return handover.State{}, err
	}
	return f.store.Get(ctx)
}

func (f *Follower) firstState(ctx context.Context) (handover.State, error) {
	var state handover.State
	state.Set(handover.Active)
	if enforced, err := f.hasEnforced(ctx); enforced || err != nil {
		return state, err
	}
	kyverno, err := handover.Find(ctx, f.client)
	switch {
	case err != nil:
		return state, err
	case kyverno.Running():
		f.atStart.Store(kyverno)
		state.Set(handover.StandingBy)
	case kyverno.Exists():
		// Kyverno has patched existing objects for the policies so far. Its controllers
		// are not recorded, because the way back would then leave them at 0.
		state.Begin(&handover.Installation{})
	}
	return state, nil
}

// hasEnforced reports whether a webhook of Sluice's fails closed, as none does in shadow mode.
func (f *Follower) hasEnforced(ctx context.Context) (bool, error) {
	webhooks, err := f.ownWebhooks(ctx)
	return slices.ContainsFunc(webhooks, func(w registrationv1.ValidatingWebhook) bool {
		return w.FailurePolicy != nil && *w.FailurePolicy == registrationv1.Fail
	}), err
}

func (f *Follower) ownWebhooks(ctx context.Context) ([]registrationv1.ValidatingWebhook, error) {
	var webhooks []registrationv1.ValidatingWebhook
	for _, name := range f.own {
		configuration, err := f.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read the webhook configuration %s: %w", name, err)
		}
		webhooks = append(webhooks, configuration.Webhooks...)
	}
	return webhooks, nil
}

// confirmEnforcing makes Sluice stand by if it has no webhooks, and Kyverno has taken its place.
// The state outlives an uninstall, and both engines would patch requests and existing objects.
func (f *Follower) confirmEnforcing(ctx context.Context, state handover.State) (handover.State, error) {
	if webhooks, err := f.ownWebhooks(ctx); err != nil || len(webhooks) > 0 {
		return state, err
	}
	kyverno, err := handover.Find(ctx, f.client)
	if err != nil || !kyverno.InCharge() {
		return state, err
	}
	f.atStart.Store(kyverno)
	return f.store.Update(ctx, func(s *handover.State) error {
		if samePhase(*s, state) {
			s.End()
			s.Set(handover.StandingBy)
		}
		return nil
	})
}

// confirmStandingBy makes Sluice active if Kyverno has been uninstalled. The state may
// be left from an earlier installation, and nothing else would enforce the policies.
func (f *Follower) confirmStandingBy(ctx context.Context, state handover.State) (handover.State, error) {
	kyverno, err := handover.Find(ctx, f.client)
	if err != nil {
		return state, err
	}
	if kyverno.Exists() {
		f.atStart.Store(kyverno)
		return state, nil
	}
	return f.store.Update(ctx, func(s *handover.State) error {
		if s.Phase == handover.StandingBy {
			s.Begin(kyverno)
			s.Set(handover.Active)
		}
		return nil
	})
}
