package compare

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"sluice.dev/sluice/pkg/engine"
)

const (
	// Kyverno records an Event with this reason and action for each rule that a denied request violates.
	violationSelector = "reason=PolicyViolation"
	blockedAction     = "Resource Blocked"

	// denialLifetime is how long a denial waits for its review, and for another
	// replica to say that it has that review.
	denialLifetime = 10 * time.Second
	// maxDenials allows for a hundred denials a second.
	maxDenials = 1000
	// rewatchInterval is the wait after the watch of Events has failed.
	rewatchInterval = 5 * time.Second
)

// objectKey names an object as both a review and an Event do.
type objectKey struct{ kind, namespace, name string }

func keyOfObject(ref engine.Ref) objectKey { return objectKey{ref.Kind, ref.Namespace, ref.Name} }

// instance tells an object from others that had its name.
type instance struct {
	objectKey
	uid types.UID
}

// denial is an Event of Kyverno's which says that it denied a request.
type denial struct {
	id     string
	at     time.Time
	rule   ruleKey
	object engine.Ref
	// enforced is false if the policy only audits, so that another must have denied the request.
	enforced bool
	// mutating says that Kyverno may have denied the request before Sluice was called.
	mutating bool
	claimed  bool
}

// watchDenials sends Kyverno's denials from now on, until ctx ends. It keeps no
// cache, since Events are many.
func (c *Comparer) watchDenials(ctx context.Context, denials chan<- *denial) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.followEvents(ctx, denials); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot watch Kyverno's Events, so its denials are not compared")
		}
	}, rewatchInterval)
}

func (c *Comparer) followEvents(ctx context.Context, denials chan<- *denial) error {
	events := c.Cluster.Typed().CoreV1().Events("")
	list, err := events.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = violationSelector
			return events.Watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer func() {
		watcher.Stop()
		<-watcher.Done()
	}()
	for change := range watcher.ResultChan() {
		if change.Type == watch.Error {
			return apierrors.FromObject(change.Object)
		}
		event, ok := change.Object.(*corev1.Event)
		if !ok || change.Type != watch.Added || event.Action != blockedAction || event.Related == nil || event.Related.Name == "" {
			continue
		}
		select {
		case denials <- c.denialOf(event):
		case <-ctx.Done():
		}
	}
	return nil
}

// denialOf keeps nothing of an Event's message but the name of the rule, since the rest may quote a Secret.
func (c *Comparer) denialOf(event *corev1.Event) *denial {
	policy, object := event.InvolvedObject, event.Related
	sum := sha256.Sum256([]byte(event.UID))
	d := &denial{
		id:       hex.EncodeToString(sum[:6]),
		at:       time.Now(),
		rule:     ruleKey{policy: engine.Key{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}},
		object:   engine.Ref{APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, UID: object.UID},
		enforced: true,
	}
	program := c.Program(d.rule.policy)
	if program == nil {
		return d
	}
	rules := program.Rules
	named := func(rule *engine.Rule) bool { return strings.Contains(event.Message, ": ["+rule.Name+"] ") }
	if i := slices.IndexFunc(rules, named); i >= 0 {
		rules = rules[i : i+1]
		d.rule = keyOf(rules[0])
	}
	d.mutating = slices.ContainsFunc(rules, (*engine.Rule).Mutates)
	d.enforced = program.Enforces() || d.mutating
	return d
}
