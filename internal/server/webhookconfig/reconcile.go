package webhookconfig

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/server/pathsecret"
	"sluice.dev/sluice/pkg/engine"
)

// reconcile registers the current policies, and publishes the outcome.
func (r *Registrar) reconcile(ctx context.Context, rotation pathsecret.Rotation) error {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	previous := r.Coverage()
	programs := r.policies.Snapshot().Enforced()
	next := &Coverage{Since: make(map[*engine.Program]time.Time, len(programs)), Refused: map[*engine.Program]error{}}
	r.settings.standingBy = r.standingBy != nil && r.standingBy()
	next.StandingBy = r.settings.standingBy
	if r.stamp != nil {
		r.settings.stamp = r.stamp()
	}
	var added []*engine.Program
	for _, program := range programs {
		if since, ok := previous.Since[program]; ok {
			next.Since[program] = since
		} else {
			added = append(added, program)
		}
	}

	shared := sharedFields{owner: r.installation.getOwner(ctx), metadata: r.settings.metadata, rotation: rotation, baseURL: r.settings.baseURL()}
	// This comes first, so that submitted policies are checked by the time that stored ones are enforced.
	submissionErr := r.registerSubmission(ctx, shared)
	named, renameErr := r.nameMutating(ctx, rotation)
	catalog, err := r.catalogFor(ctx, added)
	if !named {
		err, renameErr = renameErr, nil
	}
	if err == nil {
		err = r.register(ctx, shared, programs, catalog, next.Refused)
	}
	if err == nil {
		err = r.awaitDelivered(ctx)
	}
	next.Err = err
	if err == nil {
		// A policy keeps this time, so that later writes for other policies do not delay its Ready condition.
		for _, program := range added {
			next.Since[program] = r.lastChange
		}
	}
	for _, program := range programs {
		reason := cmp.Or(r.validating.notInForceFor(program, false), r.mutating.notInForceFor(program, true),
			r.validating.refused.reasonFor(program), r.mutating.refused.reasonFor(program))
		if reason != nil {
			next.Refused[program] = reason
		}
		if next.Refused[program] != nil {
			delete(next.Since, program)
		}
	}

	err = errors.Join(err, renameErr, submissionErr)
	for _, c := range r.configurations() {
		if c.suspended {
			next.Suspended++
		}
	}
	next.ValidationOff, next.Restorations = r.validating.suspended, r.validating.restorations
	next.ChecksSubmissions = r.submission.notInForce == nil && r.submission.lastGood != revision{}
	r.coverage.Store(next)
	r.changes.Notify()
	return err
}

// register writes the webhooks of programs. It leaves out those that do not fit in
// a configuration, and adds them to tooLarge.
func (r *Registrar) register(ctx context.Context, shared sharedFields, programs []*engine.Program, catalog *cluster.Catalog, tooLarge map[*engine.Program]error) error {
	for _, mutating := range []bool{false, true} {
		plan := func(some []*engine.Program) []plannedWebhook {
			return r.settings.resourceWebhooks(mutating, some, catalog, nil)
		}
		maps.Copy(tooLarge, r.settings.overSizeLimit(programs, r.authority.Bundle(), plan))
		programs = without(programs, tooLarge)
	}
	return errors.Join(
		r.registerResources(ctx, r.validating, shared, catalog, content{rules: admissionRules(false, programs), repair: true}),
		r.registerResources(ctx, r.mutating, shared, catalog, content{rules: admissionRules(true, programs)}))
}

// registerResources writes one configuration of resource webhooks. If the cluster
// refuses it, the parts at fault are left out and the rest is written.
func (r *Registrar) registerResources(ctx context.Context, c *managedConfiguration, shared sharedFields, catalog *cluster.Catalog, wanted content) error {
	plan := func(served content) func([]webhook) []webhook {
		return func(stored []webhook) []webhook {
			webhooks := r.settings.webhooksFor(c == r.mutating, served.rules, catalog, stored)
			if served.repair {
				unwatched, known := r.hints.Requested()
				webhooks = append(webhooks, r.settings.repairWebhooks(unwatched, known, stored)...)
			}
			return withBundle(webhooks, r.authority.Bundle(), stored)
		}
	}
	// A policy that has been edited or deleted has other rules, or none.
	maps.DeleteFunc(c.refused.rules, func(rule *engine.Rule, _ error) bool { return !slices.Contains(wanted.rules, rule) })
	attempted := c.refused.removeFrom(wanted)
	found, err := r.write(ctx, c, shared, plan(attempted))
	if !isRefusal(err) {
		return c.recordSync(ctx, found, err)
	}

	refused, searchErr := findRefusals(r.registeredFirst(attempted), func(part content) error { return c.dryRun(ctx, shared, plan(part)) })
	if searchErr != nil {
		return c.recordSync(ctx, found, searchErr)
	}
	if refused.empty() {
		return c.recordSync(ctx, found, err)
	}
	// If the cluster now refuses every rule, the configuration that is in force is kept rather than emptied.
	if found.hasWebhooks && len(attempted.rules) > 0 && len(refused.rules) == len(attempted.rules) {
		return c.recordSync(ctx, found, err)
	}
	if refused.repair != nil {
		logr.FromContextOrDiscard(ctx).Error(refused.repair, "The API server refused the repair webhooks")
	}
	maps.Copy(refused.rules, c.refused.rules)
	c.refused = refusals{rules: refused.rules, repair: cmp.Or(refused.repair, c.refused.repair)}
	found, err = r.write(ctx, c, shared, plan(c.refused.removeFrom(wanted)))
	return c.recordSync(ctx, found, err)
}

// registeredFirst orders rules by priority, in case the cluster accepts only some.
// Those that are registered already come first, and then those of cluster-wide policies.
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

func (r *Registrar) registerSubmission(ctx context.Context, shared sharedFields) error {
	found, err := r.write(ctx, r.submission, shared, func(stored []webhook) []webhook {
		webhooks := append([]plannedWebhook{r.settings.policyWebhook()}, r.settings.ttlWebhooks()...)
		return withBundle(webhooks, r.authority.Bundle(), stored)
	})
	return r.submission.recordSync(ctx, found, err)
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
func (r *Registrar) write(ctx context.Context, c *managedConfiguration, shared sharedFields, plan func(stored []webhook) []webhook) (found syncResult, err error) {
	err = backoff.RetryOnConflict(func() (err error) {
		found, err = c.sync(ctx, shared, plan)
		return err
	})
	// A write that reported an error may still have been stored.
	if found.wrote || err != nil {
		r.lastChange = time.Now()
	}
	if found.wrote {
		logr.FromContextOrDiscard(ctx).V(1).Info("Wrote a webhook configuration", "name", c.name())
	}
	return found, err
}

// withBundle returns the planned webhooks with a CA bundle. If bundle is empty, it
// uses the one of the stored webhooks.
func withBundle(plans []plannedWebhook, bundle []byte, stored []webhook) []webhook {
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
