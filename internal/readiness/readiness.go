// Package readiness decides each policy's Ready condition. Ready means that a
// request sent now is judged by the generation that the condition names.
package readiness

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/internal/webhookconfig"
	"sluice.dev/sluice/pkg/engine"
)

// maxMessage is the API server's limit for the message of a condition.
const maxMessage = 32768

// Options configure a Judge.
type Options struct {
	Settle  time.Duration
	Timeout time.Duration
}

// AddFlags declares the options as flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.Settle, "webhook-settle", 250*time.Millisecond, "How long API servers get to see a changed webhook configuration, before a policy that needs it is Ready.")
	flags.DurationVar(&o.Timeout, "ready-timeout", 30*time.Second, "How long a policy waits for its webhook and the replicas before it is marked not Ready, with the reason.")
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
}

// Judge reports on each policy once there is something to say. It is silent
// about one that is only waiting, so a restart or a new leader changes no status.
// Only the leader runs it.
type Judge struct {
	options  Options
	policies Policies
	webhooks Webhooks
	peers    Peers
	reporter Reporter

	policiesChanged, webhooksChanged, peersChanged <-chan struct{}
}

// New returns a judge.
func New(policies Policies, webhooks Webhooks, peers Peers, reporter Reporter, options Options) *Judge {
	return &Judge{
		options:         options,
		policies:        policies,
		webhooks:        webhooks,
		peers:           peers,
		reporter:        reporter,
		policiesChanged: policies.Subscribe(),
		webhooksChanged: webhooks.Subscribe(),
		peersChanged:    peers.Subscribe(),
	}
}

// progress is how far one compilation of a policy has come.
type progress struct {
	uid        types.UID
	generation int64
	program    *engine.Program
	firstSeen  time.Time
	reported   metav1.Condition
}

// Run judges until ctx ends. It may be called again once it has returned.
func (j *Judge) Run(ctx context.Context) error {
	var known map[engine.Key]*progress
	for {
		var wait time.Duration
		known, wait = j.pass(known, time.Now())
		var due <-chan time.Time
		if wait > 0 {
			due = time.After(wait)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-due:
		case <-j.policiesChanged:
		case <-j.webhooksChanged:
		case <-j.peersChanged:
		}
	}
}

// pass reports what has changed. It returns the new state, and how soon time
// alone will change something, or 0 if it will not.
func (j *Judge) pass(previous map[engine.Key]*progress, now time.Time) (known map[engine.Key]*progress, soonest time.Duration) {
	entries, coverage := j.policies.Snapshot().Entries(), j.webhooks.Coverage()
	known = make(map[engine.Key]*progress, len(entries))
	for _, entry := range entries {
		p := previous[entry.Key]
		if p == nil || p.uid != entry.UID || p.generation != entry.Generation || p.program != entry.Program {
			p = &progress{uid: entry.UID, generation: entry.Generation, program: entry.Program, firstSeen: now}
		}
		known[entry.Key] = p
		if p.reported.Status == metav1.ConditionTrue {
			continue
		}
		wait, problem := j.decide(entry, coverage, p.firstSeen, now)
		if wait > 0 {
			if soonest == 0 || wait < soonest {
				soonest = wait
			}
		} else if condition := conditionOf(entry, problem); condition != p.reported {
			p.reported = condition
			j.reporter.SetCondition(entry.Key, entry.UID, condition)
		}
	}
	return known, soonest
}

// decide returns a positive wait if it is too early to say. Otherwise the policy
// is Ready unless there is a problem.
func (j *Judge) decide(entry policycache.Entry, coverage *webhookconfig.Coverage, firstSeen, now time.Time) (wait time.Duration, problem error) {
	if entry.Program == nil {
		return 0, entry.Err
	}
	if err := coverage.Refused[entry.Program]; err != nil {
		return 0, err
	}
	patience := firstSeen.Add(j.options.Timeout).Sub(now)
	since, covered := coverage.Since[entry.Program]
	if !covered {
		return patience, errors.Join(errors.New("the webhooks are not registered"), coverage.Err)
	}
	if err := j.peers.Loaded(entry.Key.Kind, entry.ResourceVersion); err != nil {
		return patience, err
	}
	return since.Add(j.options.Settle).Sub(now), nil
}

func conditionOf(entry policycache.Entry, problem error) metav1.Condition {
	condition := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Succeeded", Message: "Ready", ObservedGeneration: entry.Generation}
	if problem != nil {
		message := strings.ReplaceAll(problem.Error(), "\n", ": ")
		condition.Status, condition.Reason = metav1.ConditionFalse, "Failed"
		condition.Message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	}
	return condition
}
