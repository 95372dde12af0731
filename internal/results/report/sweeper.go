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

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/pkg/engine"
)

// Sweeper removes the results whose rule, policy or match has gone. It finds them
// in the index, so a report that holds none costs no request.
type Sweeper struct {
	writer *Writer
	engine *engine.Engine
	// scanning says that scans see to the matches of the rules that they cover.
	scanning bool
}

// NewSweeper returns a sweeper. Only one should run in a cluster.
func NewSweeper(writer *Writer, e *engine.Engine, scanning bool) *Sweeper {
	return &Sweeper{writer, e, scanning}
}

// chores are the subjects whose reports need a look, each with the edited rules
// that it may no longer match.
type chores map[engine.Ref][]ruleID

// Run sweeps until ctx ends. The policies must be loaded. It may then be called again.
func (s *Sweeper) Run(ctx context.Context) error {
	w := s.writer
	if !w.options.Enabled {
		return nil
	}
	before, todo := w.catalog(), chores{}
	var seen [2]uint64
	// What one turn finds is done in the next. By then this replica has loaded any
	// policy for which another has written results.
	for wait := w.options.Delay; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		if err := s.sweep(ctx, todo); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot remove outdated results from reports", "reports", len(todo))
			wait = min(2*wait, w.options.ConfirmTimeout)
		} else {
			wait = w.options.Delay
		}
		now := w.catalog()
		if now != before {
			seen = [2]uint64{}
		}
		for i, shelf := range []shelf{w.namespaced, w.clusterWide} {
			var changed []*record
			changed, seen[i] = shelf.since(seen[i])
			for _, r := range changed {
				s.survey(ctx, r, before, now, todo)
			}
		}
		before = now
	}
}

// survey adds a report to the chores, if it needs a look.
func (s *Sweeper) survey(ctx context.Context, r *record, before, now *catalog, todo chores) {
	doubted, needed := todo[r.subject], r.marks == nil
	for _, m := range r.marks {
		rules, were := now.rules[m.rule], before.rules[m.rule]
		switch {
		case s.outdated(ctx, r.subject, m, now):
			needed = true
		case slices.ContainsFunc(rules, func(rule *engine.Rule) bool { return filedUnderTargets(rule) || s.scanned(ctx, rule, r.subject) }):
		case were != nil && (were[0].Program.UID != rules[0].Program.UID || were[0].Program.Generation != rules[0].Program.Generation):
			if needed = true; !slices.Contains(doubted, m.rule) {
				doubted = append(doubted, m.rule)
			}
		}
	}
	if needed {
		todo[r.subject] = doubted
	}
}

// scanned reports whether scans judge a subject by a rule. They take it to be created, by nobody.
func (s *Sweeper) scanned(ctx context.Context, rule *engine.Rule, subject engine.Ref) bool {
	return s.scanning && stored.Scanned(rule) && sent(rule, subject, s.plural(ctx, rule, subject), admissionv1.Create)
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
func (s *Sweeper) outdated(ctx context.Context, subject engine.Ref, m mark, c *catalog) bool {
	return !slices.ContainsFunc(s.writer.options.Results, func(status string) bool { return status[0] == m.status }) ||
		!slices.ContainsFunc(c.rules[m.rule], func(rule *engine.Rule) bool { return filedUnderTargets(rule) || s.concerns(ctx, rule, subject) })
}

// filedUnderTargets tells the rules whose results are for other objects than they match.
func filedUnderTargets(rule *engine.Rule) bool {
	return rule.Traits.ReportsOnTargets
}

// concerns reports whether a rule names a subject's kind, in any version. It is true when in doubt.
func (s *Sweeper) concerns(ctx context.Context, rule *engine.Rule, subject engine.Ref) bool {
	plural := s.plural(ctx, rule, subject)
	return slices.ContainsFunc(rule.Subscriptions, func(sub engine.Subscription) bool {
		named := glob.Match(sub.Kind, subject.Kind)
		if sub.Resource != "" {
			named = plural == "" || glob.Match(sub.Resource, plural)
		}
		return named && glob.Match(sub.Group, subject.GroupVersionKind().Group)
	})
}

// sweep leaves in todo the chores that failed, and returns one of their errors.
func (s *Sweeper) sweep(ctx context.Context, todo chores) error {
	var mu sync.Mutex
	var done []engine.Ref
	var workers errgroup.Group
	workers.SetLimit(s.writer.options.Workers)
	for subject, doubted := range todo {
		if ctx.Err() != nil {
			break
		}
		workers.Go(func() error {
			err := s.tidy(ctx, subject, doubted)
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
		delete(todo, subject)
	}
	return err
}

func (s *Sweeper) tidy(ctx context.Context, subject engine.Ref, doubted []ruleID) error {
	c := s.writer.catalog()
	unmatched, err := s.unmatched(ctx, subject, doubted, c)
	if err != nil {
		return fmt.Errorf("matching %s: %w", subject, err)
	}
	return s.writer.write(ctx, subject, edit{drops: func(m mark) bool {
		return s.outdated(ctx, subject, m, c) || slices.Contains(unmatched, m.rule)
	}})
}

// unmatched returns those of the rules that no write of the stored subject would
// match. Where that depends on more than the object, a rule is taken to match.
func (s *Sweeper) unmatched(ctx context.Context, subject engine.Ref, doubted []ruleID, c *catalog) ([]ruleID, error) {
	doubted = slices.DeleteFunc(slices.Clone(doubted), func(id ruleID) bool {
		return c.rules[id] == nil || slices.ContainsFunc(c.rules[id], func(rule *engine.Rule) bool {
			return rule.NeedsRequester || len(rule.Program.MatchConditions) > 0 ||
				slices.ContainsFunc(rule.Subscriptions, func(sub engine.Subscription) bool { return sub.Subresource != "" })
		})
	})
	if len(doubted) == 0 {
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
		doubted = slices.DeleteFunc(doubted, func(id ruleID) bool {
			return slices.ContainsFunc(c.rules[id], func(rule *engine.Rule) bool {
				matched, err := s.engine.NewTask(ctx, c.snapshot.All(), rule, request).Matches()
				return matched || err != nil
			})
		})
	}
	return doubted, nil
}
