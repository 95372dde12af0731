// Package readiness decides each policy's Ready condition. Ready means that a
// request sent now is judged by the generation that the condition names.
//
// Some kinds call that condition WebhookConfigured, and have a second one about
// Sluice's rights. [kinds.Readiness] says which.
package readiness

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/server/webhookconfig"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Options configure a Controller.
type Options struct {
	// Settle is the time that API servers get to see a changed webhook configuration.
	Settle time.Duration
	// Timeout is how long a policy may wait before it is marked not Ready.
	Timeout time.Duration
	// RightsInterval is the longest time for which an answer about a right is kept.
	RightsInterval time.Duration
}

// AddFlags declares the options as flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.Settle, "webhook-settle", 250*time.Millisecond, "How long API servers get to see a changed webhook configuration, before a policy that needs it is Ready.")
	flags.DurationVar(&o.Timeout, "ready-timeout", 30*time.Second, "How long a policy waits for its webhook and the replicas before it is marked not Ready, with the reason.")
	flags.DurationVar(&o.RightsInterval, "rights-interval", time.Minute, "Maximum time between checks that Sluice may read what a CEL policy matches. A value below 1s counts as 1s.")
}

// Policies are those that this process has loaded.
type Policies interface {
	Snapshot() *policycache.Snapshot
	Subscribe() <-chan struct{}
}

// Webhooks say which policies the API server sends requests for.
type Webhooks interface {
	Coverage() *webhookconfig.Coverage
	Subscribe() <-chan struct{}
}

// Peers are the other replicas.
type Peers interface {
	// Loaded returns nil if all have loaded a kind up to a resource version.
	Loaded(kind, resourceVersion string) error
	Subscribe() <-chan struct{}
}

// Reporter stores conditions.
type Reporter interface {
	// SetCondition does not block, retries by itself, and writes nothing if the
	// policy has the condition already.
	SetCondition(key engine.Key, uid types.UID, condition metav1.Condition)
	RemoveCondition(key engine.Key, uid types.UID, conditionType string)
}

// Controller sets each policy's conditions. It writes nothing for a policy that is
// still waiting for its webhook, so a restart or a new leader changes no status.
// Only the leader runs it.
type Controller struct {
	options  Options
	policies Policies
	webhooks Webhooks
	peers    Peers
	reporter Reporter
	rights   rights

	policiesChanged, webhooksChanged, peersChanged <-chan struct{}
}

// New returns a controller, which does nothing until it is run.
func New(cluster Cluster, policies Policies, webhooks Webhooks, peers Peers, reporter Reporter, options Options) *Controller {
	return &Controller{
		options:         options,
		policies:        policies,
		webhooks:        webhooks,
		peers:           peers,
		reporter:        reporter,
		rights:          rights{cluster: cluster, interval: max(options.RightsInterval, firstRecheck)},
		policiesChanged: policies.Subscribe(),
		webhooksChanged: webhooks.Subscribe(),
		peersChanged:    peers.Subscribe(),
	}
}

// policyState is what the controller remembers about one compilation of a policy.
type policyState struct {
	uid        types.UID
	generation int64
	program    *engine.Program
	firstSeen  time.Time
	// reported is the last Ready condition that was set, and rights the last RBACPermissionsGranted.
	reported, rights metav1.Condition
}

// Run keeps the conditions current until ctx ends. It may be called again once it has returned.
func (c *Controller) Run(ctx context.Context) error {
	var known map[engine.Key]*policyState
	for {
		var wait time.Duration
		known, wait = c.reconcile(ctx, known, time.Now())
		var due <-chan time.Time
		if wait > 0 {
			due = time.After(wait)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-due:
		case <-c.policiesChanged:
		case <-c.webhooksChanged:
		case <-c.peersChanged:
		}
	}
}

// reconcile reports the conditions that have changed. It returns the new state, and
// how soon it must run again if nothing else happens, or 0 if it need not.
func (c *Controller) reconcile(ctx context.Context, previous map[engine.Key]*policyState, now time.Time) (known map[engine.Key]*policyState, soonest time.Duration) {
	entries, coverage := c.policies.Snapshot().Entries(), c.webhooks.Coverage()
	known = make(map[engine.Key]*policyState, len(entries))
	ctx, cancel := context.WithTimeout(ctx, rightsTimeout)
	defer cancel()
	c.rights.begin()
	for _, entry := range entries {
		p := previous[entry.Key]
		if p == nil || p.uid != entry.UID || p.generation != entry.Generation || p.program != entry.Program {
			p = &policyState{uid: entry.UID, generation: entry.Generation, program: entry.Program, firstSeen: now}
		}
		known[entry.Key] = p
		ready := p.reported
		// A Ready policy stays Ready when a replica joins or lags, but not when it loses its webhook.
		if ready.Status != metav1.ConditionTrue || coverage.Refused[entry.Program] != nil {
			wait, problem := c.decide(entry, coverage, p.firstSeen, now)
			if wait > 0 {
				soonest = sooner(soonest, wait)
				continue
			}
			ready = conditionOf(entry, problem)
		}
		if kinds.Of(entry.Key.Kind).Readiness == kinds.WebhookAndRightsConditions {
			c.reportWebhookAndRights(ctx, entry, p, ready, now)
		} else if ready != p.reported {
			c.reporter.SetCondition(entry.Key, entry.UID, ready)
		}
		p.reported = ready
	}
	for _, a := range c.rights.current {
		soonest = sooner(soonest, a.expires.Sub(now))
	}
	return known, soonest
}

// sooner returns the shorter of two waits. A soonest of 0 means that there is none yet.
func sooner(soonest, wait time.Duration) time.Duration {
	if soonest == 0 {
		return wait
	}
	return min(soonest, wait)
}

// reportWebhookAndRights reports changes of WebhookConfigured and RBACPermissionsGranted.
func (c *Controller) reportWebhookAndRights(ctx context.Context, entry policycache.Entry, p *policyState, ready metav1.Condition, now time.Time) {
	// The rights are checked first, so that both conditions go in one write.
	rights, known := c.rights.conditionOf(ctx, entry, now)
	webhook := ready
	webhook.Type, webhook.Message = policiesv1.ConditionWebhookConfigured, "Webhook configured."
	switch {
	case ready == p.reported:
	case ready.Status != metav1.ConditionTrue:
		webhook.Message = "Policy is not configured in the webhook: " + ready.Message
		c.reporter.SetCondition(entry.Key, entry.UID, webhook)
	case entry.Program.Admission || generates(entry.Key):
		c.reporter.SetCondition(entry.Key, entry.UID, webhook)
	default:
		c.reporter.RemoveCondition(entry.Key, entry.UID, webhook.Type)
	}
	switch {
	case entry.Err != nil && ready != p.reported:
		c.reporter.RemoveCondition(entry.Key, entry.UID, policiesv1.ConditionRBACPermissionsGranted)
	case known && rights != p.rights:
		p.rights = rights
		c.reporter.SetCondition(entry.Key, entry.UID, rights)
	}
}

// generates reports whether a policy is of a kind that generates objects.
func generates(key engine.Key) bool { return kinds.Of(key.Kind).Generates }

// decide returns a positive wait if it is too early to say. Otherwise the policy
// is Ready unless there is a problem.
func (c *Controller) decide(entry policycache.Entry, coverage *webhookconfig.Coverage, firstSeen, now time.Time) (wait time.Duration, problem error) {
	if entry.Err != nil {
		return 0, entry.Err
	}
	if err := coverage.Refused[entry.Program]; err != nil {
		return 0, err
	}
	untilTimeout := firstSeen.Add(c.options.Timeout).Sub(now)
	since, covered := coverage.Since[entry.Program]
	if !covered {
		return untilTimeout, errors.Join(errors.New("the webhooks are not registered"), coverage.Err)
	}
	if err := c.peers.Loaded(entry.Key.Kind, entry.ResourceVersion); err != nil {
		return untilTimeout, err
	}
	return since.Add(c.options.Settle).Sub(now), nil
}

func conditionOf(entry policycache.Entry, problem error) metav1.Condition {
	condition := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Succeeded", Message: "Ready", ObservedGeneration: entry.Generation}
	if problem != nil {
		condition.Status, condition.Reason = metav1.ConditionFalse, "Failed"
		condition.Message = strings.ReplaceAll(problem.Error(), "\n", ": ")
	}
	return condition
}
