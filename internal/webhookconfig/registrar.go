// Package webhookconfig has the API server send Sluice the requests that its
// policies judge, and no others.
package webhookconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// retryDelay does not grow, because new policies are unenforced meanwhile.
	retryDelay = time.Second
	// passTimeout ends a pass that hangs on a dead connection.
	passTimeout = time.Minute
)

// Authority supplies the certificates by which the API server trusts Sluice.
type Authority interface {
	// Bundle returns PEM certificates. If it is empty the stored bundle stays,
	// since another tool may be injecting it.
	Bundle() []byte
	// Subscribe signals when the bundle has changed.
	Subscribe() <-chan struct{}
}

// Coverage is the outcome of registering. It is immutable.
type Coverage struct {
	// Since holds the programs that the stored configurations cover, each with a
	// time from which they have.
	Since map[*engine.Program]time.Time
	// Refused holds the programs that they are known not to cover, each with the
	// reason. One that was in Since may move here, and back.
	Refused map[*engine.Program]error
	// Suspended is how many configurations have the BreakGlass annotation.
	Suspended int
	// Err is why the last attempt failed. Since is then from an earlier one.
	Err error
}

// Registrar maintains the webhook configurations. Only the leader runs it.
type Registrar struct {
	settings  *settings
	cluster   *cluster.Client
	policies  *policycache.Cache
	authority Authority
	hints     Hints

	installation                     installation
	validating, mutating, submission *maintained

	kindsChanged, policiesChanged, bundleChanged, hintsChanged <-chan struct{}

	coverage atomic.Pointer[Coverage]
	changes  notify.Hub

	// lastWrite is when a configuration last changed, or may have.
	lastWrite time.Time
	// rejected holds the programs whose own webhook the API server refused.
	rejected map[*engine.Program]error
}

// New returns a registrar, or an error that names a bad option.
func New(client *cluster.Client, policies *policycache.Cache, authority Authority, hints Hints, options Options) (*Registrar, error) {
	s, err := options.check()
	if err != nil {
		return nil, err
	}
	api := client.Typed().AdmissionregistrationV1()
	r := &Registrar{
		settings:        s,
		cluster:         client,
		policies:        policies,
		authority:       authority,
		hints:           hints,
		installation:    installation{roles: client.Typed().RbacV1().ClusterRoles(), name: s.Owner, optional: s.URL != ""},
		validating:      &maintained{configuration: newValidating(api, s.rename(ResourceValidating))},
		mutating:        &maintained{configuration: newMutating(api, s.rename(ResourceMutating))},
		submission:      &maintained{configuration: newValidating(api, s.rename(PolicyValidating))},
		kindsChanged:    client.Subscribe(),
		policiesChanged: policies.Subscribe(),
		bundleChanged:   authority.Subscribe(),
		hintsChanged:    hints.Subscribe(),
	}
	r.coverage.Store(&Coverage{})
	return r, nil
}

// Coverage returns what is registered. It is empty outside Run.
func (r *Registrar) Coverage() *Coverage { return r.coverage.Load() }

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

	edited := make(chan struct{}, 1)
	for _, c := range r.configurations() {
		*c = maintained{configuration: c.configuration} // another leader may have come between
		informer := c.informer()
		if _, err := informer.AddEventHandler(cluster.OnChange(func() { notify.Send(edited) })); err != nil {
			return err
		}
		group.Go(func() { informer.RunWithContext(ctx) })
	}
	r.lastWrite = time.Now()
	for ctx.Err() == nil {
		var again <-chan time.Time
		// A cache that is still filling would shrink the rules.
		if r.policies.Synced() {
			if err := r.pass(ctx); err != nil && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot register the webhooks")
				again = time.After(retryDelay)
			}
			notify.Pause(ctx, r.settings.Debounce)
		}
		select {
		case <-ctx.Done():
		case <-again:
		case <-edited:
		case <-r.policiesChanged:
		case <-r.kindsChanged:
		case <-r.bundleChanged:
		case <-r.hintsChanged:
		}
	}
	return nil
}

func (r *Registrar) configurations() []*maintained {
	return []*maintained{r.validating, r.mutating, r.submission}
}

// pass registers the current policies, and publishes the outcome.
func (r *Registrar) pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	previous := r.Coverage()
	programs := r.policies.Snapshot().All().Programs()
	next := &Coverage{Since: make(map[*engine.Program]time.Time, len(programs)), Refused: map[*engine.Program]error{}}
	rejected := map[*engine.Program]error{}
	var added []*engine.Program
	for _, program := range programs {
		if since, ok := previous.Since[program]; ok {
			next.Since[program] = since
		} else if err := r.rejected[program]; err != nil {
			rejected[program] = err
		} else {
			added = append(added, program)
		}
	}
	r.rejected = rejected

	owner := r.installation.look(ctx)
	catalog, err := r.catalogFor(ctx, added)
	if err == nil {
		err = r.register(ctx, owner, programs, catalog, next.Refused)
	}
	if next.Err = err; err == nil {
		// A time is fixed once, so later writes for other policies delay no one.
		for _, program := range added {
			next.Since[program] = r.lastWrite
		}
	}
	maps.Copy(next.Refused, r.rejected)
	for _, program := range programs {
		if lapse := cmp.Or(r.validating.lapseFor(program, false), r.mutating.lapseFor(program, true)); lapse != nil {
			next.Refused[program] = lapse
		}
		if next.Refused[program] != nil {
			delete(next.Since, program)
		}
	}

	err = errors.Join(err, r.sync(ctx, r.submission, owner, func([]webhook) []planned { return []planned{r.settings.policyWebhook()} }))
	for _, c := range r.configurations() {
		if c.suspended {
			next.Suspended++
		}
	}
	r.coverage.Store(next)
	r.changes.Notify()
	return err
}

// register writes the webhooks of programs, but for those that it puts in crowded.
func (r *Registrar) register(ctx context.Context, owner ownership, programs []*engine.Program, catalog *cluster.Catalog, crowded map[*engine.Program]error) error {
	programs = without(programs, r.rejected)
	for _, mutating := range []bool{false, true} {
		maps.Copy(crowded, r.settings.crowdedOut(programs, r.authority.Bundle(), func(some []*engine.Program) []planned {
			return r.settings.resourceWebhooks(mutating, some, catalog, nil)
		}))
		programs = without(programs, crowded)
	}
	side := func(mutating bool) func([]webhook) []planned {
		return func(stored []webhook) []planned {
			webhooks := r.settings.resourceWebhooks(mutating, without(programs, r.rejected), catalog, stored)
			if mutating {
				return webhooks
			}
			unwatched, known := r.hints.Requested()
			return append(webhooks, r.settings.repairWebhooks(unwatched, known, stored)...)
		}
	}
	return errors.Join(r.sync(ctx, r.validating, owner, side(false)), r.sync(ctx, r.mutating, owner, side(true)))
}

// catalogFor returns the catalog, after a fresh look for any kind that it lacks:
// a policy is often created a moment after the CRD that it is about.
func (r *Registrar) catalogFor(ctx context.Context, added []*engine.Program) (*cluster.Catalog, error) {
	asked := map[engine.KindSelector]bool{}
	for _, program := range added {
		for _, rule := range program.Rules {
			for _, subscription := range rule.Subscriptions {
				if asked[subscription.KindSelector] {
					continue
				}
				asked[subscription.KindSelector] = true
				if _, err := r.cluster.Resolve(ctx, subscription.KindSelector); err != nil {
					return nil, err
				}
			}
		}
	}
	return r.cluster.Catalog(ctx)
}

// sync brings one configuration in line with plan. When the API server refuses
// a policy's own webhook, that policy is rejected and the rest are written.
func (r *Registrar) sync(ctx context.Context, c *maintained, owner ownership, plan func(stored []webhook) []planned) error {
	for {
		var sent []planned
		var found outcome
		err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
			found, err = c.sync(ctx, owner, func(stored []webhook) []webhook {
				sent = plan(stored)
				return withBundle(sent, r.authority.Bundle(), stored)
			})
			return err
		})
		// A write that reported an error may still have been stored.
		if found.wrote || err != nil {
			r.lastWrite = time.Now()
		}
		if found.wrote {
			logr.FromContextOrDiscard(ctx).V(1).Info("Wrote a webhook configuration", "name", c.name(), "webhooks", len(sent))
		}
		if culprits := blame(err, sent); len(culprits) > 0 {
			maps.Copy(r.rejected, culprits)
			continue
		}
		if c.note(ctx, found, err); err != nil {
			return fmt.Errorf("webhook configuration %s: %w", c.name(), err)
		}
		return nil
	}
}

func withBundle(plans []planned, bundle []byte, stored []webhook) []webhook {
	if len(bundle) == 0 && len(stored) > 0 {
		bundle = stored[0].ClientConfig.CABundle
	}
	webhooks := make([]webhook, len(plans))
	for i, p := range plans {
		webhooks[i] = p.webhook
		webhooks[i].ClientConfig.CABundle = bundle
	}
	return webhooks
}

// blame returns the policies whose match conditions made a configuration invalid.
func blame(err error, sent []planned) map[*engine.Program]error {
	var status *apierrors.StatusError
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) || status.ErrStatus.Details == nil {
		return nil
	}
	culprits := map[*engine.Program]error{}
	for _, cause := range status.ErrStatus.Details.Causes {
		var i int
		var field string
		if _, err := fmt.Sscanf(cause.Field, "webhooks[%d].%s", &i, &field); err != nil || i < 0 || i >= len(sent) {
			continue
		}
		if owner := sent[i].owner; owner != nil && strings.HasPrefix(field, "matchConditions") {
			culprits[owner] = fmt.Errorf("the API server refused the policy's webhook: %s: %s", field, cause.Message)
		}
	}
	return culprits
}
