package report

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine"
)

// Sweeper removes the results whose rule, policy or match has gone. It finds them
// in the index, so a report that holds none costs no request.
type Sweeper struct {
	writer *Writer
	engine *engine.Engine
	// scanning says that scans are on. They remove the results of rules that they
	// evaluate and that no longer match.
	scanning bool
}

// NewSweeper returns a sweeper. Only one should run in a cluster.
func NewSweeper(writer *Writer, e *engine.Engine, scanning bool) *Sweeper {
	return &Sweeper{writer, e, scanning}
}

// staleReports holds the subjects whose reports may have outdated results, each with
// the edited rules that it may no longer match.
type staleReports map[engine.Ref][]ruleID

// Run sweeps until ctx ends. The policies must be loaded. It may then be called again.
func (s *Sweeper) Run(ctx context.Context) error {
	w := s.writer
	if !w.options.Enabled {
		return nil
	}
	before, stale := w.reportedRules(), staleReports{}
	// seen is the revision of each index up to which its reports have been inspected.
	var seen [2]uint64
	// What one iteration finds is removed in the next. By then this replica has
	// loaded any policy for which another has written results.
	retries := backoff.Exponential{Initial: w.options.Delay, Max: w.options.ConfirmTimeout}
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retries.Delay(failures)):
		}
		if err := s.sweep(ctx, stale); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot remove outdated results from reports", "reports", len(stale))
			failures++
		} else {
			failures = 0
		}
		now := w.reportedRules()
		if now != before {
			seen = [2]uint64{}
		}
		for i, kind := range []reportKind{w.namespaced, w.clusterWide} {
			var changed []*record
			changed, seen[i] = kind.since(seen[i])
			for _, r := range changed {
				s.inspect(ctx, r, before, now, stale)
			}
		}
		before = now
	}
}

// inspect adds a report to stale, if it may have outdated results.
func (s *Sweeper) inspect(ctx context.Context, r *record, before, now *reportedRules, stale staleReports) {
	edited, needed := stale[r.subject], r.digests == nil
	for _, digest := range r.digests {
		rules, were := now.rules[digest.rule], before.rules[digest.rule]
		switch {
		case s.outdated(ctx, r.subject, digest, now):
			needed = true
		case slices.ContainsFunc(rules, func(rule *engine.Rule) bool { return rule.Traits.ReportsOnTargets || s.scanned(ctx, rule, r.subject) }):
		case were != nil && (were[0].Program.UID != rules[0].Program.UID || were[0].Program.Generation != rules[0].Program.Generation):
			needed = true
			if !slices.Contains(edited, digest.rule) {
				edited = append(edited, digest.rule)
			}
		}
	}
	if needed {
		stale[r.subject] = edited
	}
}

// scanned reports whether scans evaluate a rule on a subject. They treat it as being
// created.
func (s *Sweeper) scanned(ctx context.Context, rule *engine.Rule, subject engine.Ref) bool {
	return s.scanning && rule.IsScanned() && subscribes(rule, subject, s.plural(ctx, rule, subject), admissionv1.Create)
}

// plural returns a subject's resource, or "" if that is unknown or the rule names kinds instead.
func (s *Sweeper) plural(ctx context.Context, rule *engine.Rule, subject engine.Ref) string {
	if !rule.Traits.SelectsResources {
		return ""
	}
	served, err := s.writer.cluster.ResourceFor(ctx, subject.APIVersion, subject.Kind)
	if err != nil {
		return ""
	}
	return served.Resource.Resource
}

// outdated reports whether a result must go, whatever its subject is like.
func (s *Sweeper) outdated(ctx context.Context, subject engine.Ref, digest resultDigest, c *reportedRules) bool {
	return !slices.ContainsFunc(s.writer.options.Results, func(status string) bool { return status[0] == digest.status }) ||
		!slices.ContainsFunc(c.rules[digest.rule], func(rule *engine.Rule) bool { return rule.Traits.ReportsOnTargets || s.namesKind(ctx, rule, subject) })
}

// namesKind reports whether a rule names a subject's kind, in any version. It is true when in doubt.
func (s *Sweeper) namesKind(ctx context.Context, rule *engine.Rule, subject engine.Ref) bool {
	plural := s.plural(ctx, rule, subject)
	return slices.ContainsFunc(rule.Subscriptions, func(sub engine.Subscription) bool {
		named := glob.Match(sub.Kind, subject.Kind)
		if sub.Resource != "" {
			named = plural == "" || glob.Match(sub.Resource, plural)
		}
		return named && glob.Match(sub.Group, subject.GroupVersionKind().Group)
	})
}

// sweep cleans the stale reports. It leaves those that failed in the map, and returns
// one of their errors.
func (s *Sweeper) sweep(ctx context.Context, stale staleReports) error {
	var mu sync.Mutex
	var done []engine.Ref
	var workers errgroup.Group
	workers.SetLimit(s.writer.options.Workers)
	for subject, edited := range stale {
		if ctx.Err() != nil {
			break
		}
		workers.Go(func() error {
			err := s.removeStale(ctx, subject, edited)
			if err == nil {
				mu.Lock()
				done = append(done, subject)
				mu.Unlock()
			}
			return err
		})
	}
	err := workers.Wait()
	for _, subject := range done {
		delete(stale, subject)
	}
	return err
}

func (s *Sweeper) removeStale(ctx context.Context, subject engine.Ref, edited []ruleID) error {
	c := s.writer.reportedRules()
	unmatched, err := s.unmatched(ctx, subject, edited, c)
	if err != nil {
		return fmt.Errorf("matching %s: %w", subject, err)
	}
	return s.writer.write(ctx, subject, edit{drops: func(digest resultDigest) bool {
		return s.outdated(ctx, subject, digest, c) || slices.Contains(unmatched, digest.rule)
	}})
}

// unmatched returns those of the rules that no write of the stored subject would
// match. Where that depends on more than the object, a rule is taken to match.
func (s *Sweeper) unmatched(ctx context.Context, subject engine.Ref, edited []ruleID, c *reportedRules) ([]ruleID, error) {
	edited = slices.DeleteFunc(slices.Clone(edited), func(id ruleID) bool {
		return c.rules[id] == nil || slices.ContainsFunc(c.rules[id], func(rule *engine.Rule) bool {
			return rule.NeedsRequester || len(rule.Program.MatchConditions) > 0 ||
				slices.ContainsFunc(rule.Subscriptions, func(sub engine.Subscription) bool { return sub.Subresource != "" })
		})
	})
	if len(edited) == 0 {
		return nil, nil
	}
	if err := s.writer.reads.Wait(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.writer.options.Timeout)
	defer cancel()
	object, err := s.writer.cluster.Get(ctx, subject)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, in := range []engine.Input{{Operation: admissionv1.Create, Object: object}, {Operation: admissionv1.Update, Object: object, OldObject: object}} {
		request, err := engine.NewRequest(in)
		if err != nil {
			return nil, err
		}
		edited = slices.DeleteFunc(edited, func(id ruleID) bool {
			return slices.ContainsFunc(c.rules[id], func(rule *engine.Rule) bool {
				matched, err := s.engine.NewTask(ctx, c.snapshot.All(), rule, request).Matches()
				return matched || err != nil
			})
		})
	}
	return edited, nil
}
