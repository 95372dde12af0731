// Package webhookconfig has the API server send Sluice the requests that its
// policies judge, and no others.
package webhookconfig

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/policycache"
)

const (
	// retryDelay is the wait after a write that got no answer. It does not grow,
	// because new policies are not enforced meanwhile.
	retryDelay = time.Second
	// A webhook that the cluster has refused is tried again after firstRefusalRetry.
	// The wait then grows to lastRefusalRetry, because it takes an administrator to remove the cause.
	firstRefusalRetry = 5 * time.Second
	lastRefusalRetry  = 5 * time.Minute
	// reconcileTimeout ends a reconcile that hangs on a dead connection.
	reconcileTimeout = time.Minute
)

// Authority supplies the certificates by which the API server trusts Sluice.
type Authority interface {
	// Bundle returns PEM certificates. If it is empty the stored bundle stays,
	// since another tool may be injecting it.
	Bundle() []byte
	// Subscribe signals when the bundle has changed.
	Subscribe() <-chan struct{}
}

// Registrar maintains the webhook configurations. Only the leader runs it.
type Registrar struct {
	settings  *settings
	cluster   *cluster.Client
	policies  *policycache.Cache
	authority Authority
	hints     Hints
	rotations Rotations

	installation                     installation
	validating, mutating, submission *managedConfiguration

	kindsChanged, policiesChanged, bundleChanged, hintsChanged, rotated <-chan struct{}

	// standingBy and phaseChanged are nil unless FailOpenWhile is called.
	standingBy   func() bool
	phaseChanged <-chan struct{}
	// stamp and stampChanged are nil unless StampMutating is called.
	stamp        func() string
	stampChanged <-chan struct{}

	coverage atomic.Pointer[Coverage]
	changes  notify.Hub

	// watched holds what the watch of each configuration has delivered, by its name.
	watched map[string]cache.Store
	// lastChange is when a configuration was last written or delivered by its watch, or may have been.
	lastChange time.Time
}

// New returns a registrar, or an error that names a bad option.
func New(client *cluster.Client, policies *policycache.Cache, authority Authority, hints Hints, rotations Rotations, options Options) (*Registrar, error) {
	s, err := options.check()
	if err != nil {
		return nil, err
	}
	api := client.Typed().AdmissionregistrationV1()
	_, mutatingNames := s.Names()
	r := &Registrar{
		settings:        s,
		cluster:         client,
		policies:        policies,
		authority:       authority,
		hints:           hints,
		rotations:       rotations,
		installation:    installation{roles: client.Typed().RbacV1().ClusterRoles(), name: s.Owner, optional: s.URL != ""},
		validating:      &managedConfiguration{configuration: newValidating(api, s.rename(ResourceValidating))},
		mutating:        &managedConfiguration{configuration: newMutating(api, mutatingNames[0])},
		submission:      &managedConfiguration{configuration: newValidating(api, s.rename(PolicyValidating))},
		kindsChanged:    client.Subscribe(),
		policiesChanged: policies.Subscribe(),
		bundleChanged:   authority.Subscribe(),
		hintsChanged:    hints.Subscribe(),
		rotated:         rotations.Subscribe(),
	}
	r.coverage.Store(&Coverage{})
	return r, nil
}

// FailOpenWhile makes every webhook fail open for as long as standingBy returns true.
// Changed signals when that may have changed. Call it before Run.
func (r *Registrar) FailOpenWhile(standingBy func() bool, changed <-chan struct{}) {
	r.standingBy, r.phaseChanged = standingBy, changed
}

// Coverage returns what is registered. It is empty outside Run.
func (r *Registrar) Coverage() *Coverage { return r.coverage.Load() }

// ChecksSubmissions returns that field of the current Coverage.
func (r *Registrar) ChecksSubmissions() bool { return r.Coverage().ChecksSubmissions }

// Subscribe returns a channel that signals each new Coverage.
func (r *Registrar) Subscribe() <-chan struct{} { return r.changes.Subscribe() }

// Run maintains the configurations until ctx ends, and leaves them in place. It
// may be called again once it has returned.
func (r *Registrar) Run(ctx context.Context) error {
	var group sync.WaitGroup
	defer group.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer r.coverage.Store(&Coverage{})

	for _, c := range r.configurations() {
		// Another leader may have changed it since the last Run, so its state is forgotten.
		*c = managedConfiguration{configuration: c.configuration}
	}
	watched := []configuration{r.validating, r.submission}
	_, mutatingNames := r.settings.Names()
	for _, name := range mutatingNames {
		watched = append(watched, newMutating(r.cluster.Typed().AdmissionregistrationV1(), name))
	}
	edited := make(chan struct{}, 1)
	r.watched = map[string]cache.Store{}
	for _, c := range watched {
		informer := c.informer()
		r.watched[c.name()] = informer.GetStore()
		if _, err := informer.AddEventHandler(cluster.OnChange(func() { notify.Send(edited) })); err != nil {
			return err
		}
		group.Go(func() { informer.RunWithContext(ctx) })
	}
	r.lastChange = time.Now()
	refusalBackoff := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstRefusalRetry), backoff.WithMaxInterval(lastRefusalRetry), backoff.WithMaxElapsedTime(0))
	var retryRefused <-chan time.Time
	for ctx.Err() == nil {
		var again <-chan time.Time
		rotation, known := r.rotations.Rotation()
		// A cache that is still filling would shrink the rules.
		if known && r.policies.Synced() {
			err := r.reconcile(ctx, rotation)
			if err != nil && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot register the webhooks")
			}
			if err != nil && !isRefusal(err) {
				again = time.After(retryDelay)
			}
			if !isRefusal(err) && r.validating.refused.empty() && r.mutating.refused.empty() {
				refusalBackoff.Reset()
				retryRefused = nil
			} else if retryRefused == nil {
				retryRefused = time.After(refusalBackoff.NextBackOff())
			}
			notify.Pause(ctx, r.settings.Debounce)
		}
		select {
		case <-ctx.Done():
		case <-again:
		case <-retryRefused:
			retryRefused = nil
			r.validating.refused, r.mutating.refused = refusals{}, refusals{}
		case <-edited:
		case <-r.policiesChanged:
		case <-r.kindsChanged:
		case <-r.bundleChanged:
		case <-r.hintsChanged:
		case <-r.rotated:
		case <-r.phaseChanged:
		case <-r.stampChanged:
		}
	}
	return nil
}

func (r *Registrar) configurations() []*managedConfiguration {
	return []*managedConfiguration{r.validating, r.mutating, r.submission}
}
