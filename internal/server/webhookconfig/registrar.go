// Package webhookconfig has the API server send Sluice the requests that its
// policies judge, and no others.
package webhookconfig

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/go-logr/logr"
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/server/pathsecret"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// retryDelay follows a write that got no answer. It does not grow, because new
	// policies are unenforced meanwhile.
	retryDelay = time.Second
	// What the cluster has refused is tried again after firstRefusalRetry, and then
	// ever less often, because only an administrator can change its mind.
	firstRefusalRetry = 5 * time.Second
	lastRefusalRetry  = 5 * time.Minute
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
	// ValidationOff says that the configuration by which background rules hear of
	// their triggers is one of those.
	ValidationOff bool
	// Restorations grows whenever that configuration is in order again after
	// somebody else has changed or deleted it.
	Restorations int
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
	rotations Rotations

	installation                     installation
	validating, mutating, submission *maintained

	kindsChanged, policiesChanged, bundleChanged, hintsChanged, rotated <-chan struct{}

	coverage atomic.Pointer[Coverage]
	changes  notify.Hub

	// lastWrite is when a configuration last changed, or may have.
	lastWrite time.Time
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
		validating:      &maintained{configuration: newValidating(api, s.rename(ResourceValidating))},
		mutating:        &maintained{configuration: newMutating(api, mutatingNames[0])},
		submission:      &maintained{configuration: newValidating(api, s.rename(PolicyValidating))},
		kindsChanged:    client.Subscribe(),
		policiesChanged: policies.Subscribe(),
		bundleChanged:   authority.Subscribe(),
		hintsChanged:    hints.Subscribe(),
		rotated:         rotations.Subscribe(),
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

	for _, c := range r.configurations() {
		*c = maintained{configuration: c.configuration} // another leader may have come between
	}
	watched := []configuration{r.validating, r.submission}
	_, mutatingNames := r.settings.Names()
	for _, name := range mutatingNames {
		watched = append(watched, newMutating(r.cluster.Typed().AdmissionregistrationV1(), name))
	}
	edited := make(chan struct{}, 1)
	for _, c := range watched {
		informer := c.informer()
		if _, err := informer.AddEventHandler(cluster.OnChange(func() { notify.Send(edited) })); err != nil {
			return err
		}
		group.Go(func() { informer.RunWithContext(ctx) })
	}
	r.lastWrite = time.Now()
	refusalBackoff := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstRefusalRetry), backoff.WithMaxInterval(lastRefusalRetry), backoff.WithMaxElapsedTime(0))
	var retryRefused <-chan time.Time
	for ctx.Err() == nil {
		var again <-chan time.Time
		rotation, known := r.rotations.Rotation()
		// A cache that is still filling would shrink the rules.
		if known && r.policies.Synced() {
			err := r.pass(ctx, rotation)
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
		}
	}
	return nil
}

func (r *Registrar) configurations() []*maintained {
	return []*maintained{r.validating, r.mutating, r.submission}
}

// pass registers the current policies, and publishes the outcome.
func (r *Registrar) pass(ctx context.Context, rotation pathsecret.Rotation) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	previous := r.Coverage()
	programs := r.policies.Snapshot().Enforced()
	next := &Coverage{Since: make(map[*engine.Program]time.Time, len(programs)), Refused: map[*engine.Program]error{}}
	var added []*engine.Program
	for _, program := range programs {
		if since, ok := previous.Since[program]; ok {
			next.Since[program] = since
		} else {
			added = append(added, program)
		}
	}

	all := common{owner: r.installation.look(ctx), rotation: rotation, baseURL: r.settings.baseURL()}
	named, renameErr := r.nameMutating(ctx, rotation)
	catalog, err := r.catalogFor(ctx, added)
	if !named {
		err, renameErr = renameErr, nil
	}
	if err == nil {
		err = r.register(ctx, all, programs, catalog, next.Refused)
	}
	if next.Err = err; err == nil {
		// A time is fixed once, so later writes for other policies delay no one.
		for _, program := range added {
			next.Since[program] = r.lastWrite
		}
	}
	for _, program := range programs {
		reason := cmp.Or(r.validating.lapseFor(program, false), r.mutating.lapseFor(program, true),
			r.validating.refused.reasonFor(program), r.mutating.refused.reasonFor(program))
		if reason != nil {
			next.Refused[program] = reason
		}
		if next.Refused[program] != nil {
			delete(next.Since, program)
		}
	}

	err = errors.Join(err, renameErr, r.registerSubmission(ctx, all))
	for _, c := range r.configurations() {
		if c.suspended {
			next.Suspended++
		}
	}
	next.ValidationOff, next.Restorations = r.validating.suspended, r.validating.restorations
	r.coverage.Store(next)
	r.changes.Notify()
	return err
}

// register writes the webhooks of programs, but for those that it puts in crowded.
func (r *Registrar) register(ctx context.Context, all common, programs []*engine.Program, catalog *cluster.Catalog, crowded map[*engine.Program]error) error {
	for _, mutating := range []bool{false, true} {
		maps.Copy(crowded, r.settings.crowdedOut(programs, r.authority.Bundle(), func(some []*engine.Program) []planned {
			return r.settings.resourceWebhooks(mutating, some, catalog, nil)
		}))
		programs = without(programs, crowded)
	}
	return errors.Join(
		r.registerResources(ctx, r.validating, all, catalog, content{rules: admissionRules(false, programs), repair: true}),
		r.registerResources(ctx, r.mutating, all, catalog, content{rules: admissionRules(true, programs)}))
}

// registerResources writes one configuration of resource webhooks. If the cluster
// refuses it, the parts at fault are left out and the rest is written.
func (r *Registrar) registerResources(ctx context.Context, c *maintained, all common, catalog *cluster.Catalog, wanted content) error {
	plan := func(served content) func([]webhook) []webhook {
		return func(stored []webhook) []webhook {
			webhooks := r.settings.webhooksFor(served.rules, catalog, stored)
			if served.repair {
				unwatched, known := r.hints.Requested()
				webhooks = append(webhooks, r.settings.repairWebhooks(unwatched, known, stored)...)
			}
			return withBundle(webhooks, r.authority.Bundle(), stored)
		}
	}
	// A policy that has been edited or deleted has other rules, or none.
	maps.DeleteFunc(c.refused.rules, func(rule *engine.Rule, _ error) bool { return !slices.Contains(wanted.rules, rule) })
	attempted := c.refused.strip(wanted)
	found, err := r.write(ctx, c, all, plan(attempted))
	if !isRefusal(err) {
		return c.note(ctx, found, err)
	}

	refused, searchErr := findRefusals(r.registeredFirst(attempted), func(part content) error { return c.dryRun(ctx, all, plan(part)) })
	if searchErr != nil {
		return c.note(ctx, found, searchErr)
	}
	if refused.empty() {
		return c.note(ctx, found, err)
	}
	// A cluster that has turned against every webhook must not empty a configuration that is in force.
	if found.hasWebhooks && len(attempted.rules) > 0 && len(refused.rules) == len(attempted.rules) {
		return c.note(ctx, found, err)
	}
	if refused.repair != nil {
		logr.FromContextOrDiscard(ctx).Error(refused.repair, "The API server refused the repair webhooks")
	}
	maps.Copy(refused.rules, c.refused.rules)
	c.refused = refusals{rules: refused.rules, repair: cmp.Or(refused.repair, c.refused.repair)}
	found, err = r.write(ctx, c, all, plan(c.refused.strip(wanted)))
	return c.note(ctx, found, err)
}

// registeredFirst orders rules by who should win if the cluster accepts only
// some: those that are registered already, and then those of cluster-wide policies.
func (r *Registrar) registeredFirst(c content) content {
	registered := r.Coverage().Since
	rank := func(rule *engine.Rule) int {
		if _, ok := registered[rule.Program]; ok {
			return 0
		}
		if rule.Program.Key.Namespace == "" {
			return 1
		}
		return 2
	}
	c.rules = slices.SortedStableFunc(slices.Values(c.rules), func(a, b *engine.Rule) int { return cmp.Compare(rank(a), rank(b)) })
	return c
}

func (r *Registrar) registerSubmission(ctx context.Context, all common) error {
	found, err := r.write(ctx, r.submission, all, func(stored []webhook) []webhook {
		return withBundle([]planned{r.settings.policyWebhook()}, r.authority.Bundle(), stored)
	})
	return r.submission.note(ctx, found, err)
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

// write brings one configuration in line with plan.
func (r *Registrar) write(ctx context.Context, c *maintained, all common, plan func(stored []webhook) []webhook) (found outcome, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		found, err = c.sync(ctx, all, plan)
		return err
	})
	// A write that reported an error may still have been stored.
	if found.wrote || err != nil {
		r.lastWrite = time.Now()
	}
	if found.wrote {
		logr.FromContextOrDiscard(ctx).V(1).Info("Wrote a webhook configuration", "name", c.name())
	}
	return found, err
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
