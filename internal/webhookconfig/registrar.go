// Package webhookconfig has the API server send Sluice the requests that its
// policies judge, and no others.
package webhookconfig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
	// Refused holds the programs whose own webhook the API server rejected.
	Refused map[*engine.Program]error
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

	validating, mutating, submission                           configuration
	kindsChanged, policiesChanged, bundleChanged, hintsChanged <-chan struct{}

	coverage atomic.Pointer[Coverage]
	changes  notify.Hub

	// lastWrite is when a configuration last changed, or may have.
	lastWrite time.Time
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
		validating:      newValidating(api, s.rename(ResourceValidating)),
		mutating:        newMutating(api, s.rename(ResourceMutating)),
		submission:      newValidating(api, s.rename(PolicyValidating)),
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
	for _, c := range []configuration{r.validating, r.mutating, r.submission} {
		informer := c.informer()
		if _, err := informer.AddEventHandler(cluster.OnChange(func() { notify.Send(edited) })); err != nil {
			return err
		}
		group.Go(func() { informer.RunWithContext(ctx) })
	}
	r.lastWrite = time.Now()
	for ctx.Err() == nil {
		var retry <-chan time.Time
		// A cache that is still filling would shrink the rules.
		if r.policies.Synced() {
			if err := r.pass(ctx); err != nil && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot register the webhooks")
				retry = time.After(retryDelay)
			}
			notify.Pause(ctx, r.settings.Debounce)
		}
		select {
		case <-ctx.Done():
		case <-retry:
		case <-edited:
		case <-r.policiesChanged:
		case <-r.kindsChanged:
		case <-r.bundleChanged:
		case <-r.hintsChanged:
		}
	}
	return nil
}

// pass registers the current policies, and publishes the outcome.
func (r *Registrar) pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	previous := r.Coverage()
	programs := r.policies.Snapshot().All().Programs()
	next := &Coverage{Since: make(map[*engine.Program]time.Time, len(programs)), Refused: map[*engine.Program]error{}}
	var added []*engine.Program
	for _, program := range programs {
		if since, ok := previous.Since[program]; ok {
			next.Since[program] = since
		} else if err := previous.Refused[program]; err != nil {
			next.Refused[program] = err
		} else {
			added = append(added, program)
		}
	}

	catalog, err := r.catalogFor(ctx, added)
	if err == nil {
		side := func(mutating bool) func([]webhook) []planned {
			return func(stored []webhook) []planned {
				accepted := slices.DeleteFunc(slices.Clone(programs), func(p *engine.Program) bool { return next.Refused[p] != nil })
				webhooks := r.settings.resourceWebhooks(mutating, accepted, catalog, stored)
				if mutating {
					return webhooks
				}
				unwatched, known := r.hints.Requested()
				return append(webhooks, r.settings.repairWebhooks(unwatched, known, stored)...)
			}
		}
		err = errors.Join(r.sync(ctx, r.validating, side(false), next.Refused), r.sync(ctx, r.mutating, side(true), next.Refused))
	}
	if next.Err = err; err == nil {
		// A time is fixed once, so later writes for other policies delay no one.
		for _, program := range added {
			next.Since[program] = r.lastWrite
		}
	}
	for program := range next.Refused {
		delete(next.Since, program)
	}
	r.coverage.Store(next)
	r.changes.Notify()

	submission := func([]webhook) []planned { return []planned{r.settings.policyWebhook()} }
	return errors.Join(err, r.sync(ctx, r.submission, submission, nil))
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

// sync brings one configuration in line with plan. When the API server rejects
// a policy's own webhook, that policy goes into refused and the rest are written.
func (r *Registrar) sync(ctx context.Context, c configuration, plan func(stored []webhook) []planned, refused map[*engine.Program]error) error {
	for {
		var sent []planned
		wrote, err := c.sync(ctx, func(stored []webhook) []webhook {
			sent = plan(stored)
			return withBundle(sent, r.authority.Bundle(), stored)
		})
		// A write that reported an error may still have been stored.
		if wrote || err != nil {
			r.lastWrite = time.Now()
		}
		if wrote {
			logr.FromContextOrDiscard(ctx).V(1).Info("Wrote a webhook configuration", "name", c.name(), "webhooks", len(sent))
		}
		if err == nil {
			return nil
		}
		culprits := blame(err, sent)
		if len(culprits) == 0 {
			return fmt.Errorf("webhook configuration %s: %w", c.name(), err)
		}
		maps.Copy(refused, culprits)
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
