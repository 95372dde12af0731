package webhookconfig

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// maintained is a configuration, and whether it does its job as far as this
// leader has seen.
type maintained struct {
	configuration
	// good is the last edition that held what was planned.
	good      edition
	suspended bool
	// restorations counts the times that it was put in order after somebody else had changed it.
	restorations int
	// lapse is why its webhooks are not in force, if they are not.
	lapse error
	// refused is what is left out of it, until the registrar tries that again.
	refused refusals
}

// note records the result of a sync, and returns its error under the configuration's name.
func (m *maintained) note(ctx context.Context, found outcome, err error) error {
	if found.read {
		m.noteState(ctx, found, err)
	}
	if err != nil {
		return fmt.Errorf("webhook configuration %s: %w", m.name(), err)
	}
	return nil
}

// noteState records whether the configuration is in force. A failed write leaves the
// policies that were covered as they are, unless somebody else has changed the configuration.
func (m *maintained) noteState(ctx context.Context, found outcome, err error) {
	log := logr.FromContextOrDiscard(ctx).WithValues("name", m.name(), "annotation", BreakGlass)
	if found.suspended && !m.suspended {
		log.Error(nil, "The glass is broken: a webhook configuration stays empty until its annotation is removed")
	} else if m.suspended && !found.suspended {
		log.Info("The glass is mended: a webhook configuration is filled again")
	}
	switch m.suspended = found.suspended; {
	case found.suspended:
		m.good, m.lapse = edition{}, fmt.Errorf("the webhook configuration %s is switched off by its annotation %s", m.name(), BreakGlass)
	case err == nil:
		changed := m.good != edition{} && m.good != found.editionRead()
		if changed || m.lapse != nil {
			m.restorations++
		}
		m.good, m.lapse = found.edition, nil
	case found.edition == edition{}:
		m.lapse = fmt.Errorf("the webhook configuration %s is missing: %w", m.name(), err)
	case m.lapse != nil, m.good != edition{} && m.good != found.edition:
		m.lapse = fmt.Errorf("the webhook configuration %s was changed, and cannot be restored: %w", m.name(), err)
	}
}

// editionRead is the edition that a sync found, before it wrote anything.
func (o outcome) editionRead() edition {
	if o.wrote {
		return o.replaced
	}
	return o.edition
}

// lapseFor returns the lapse if a policy has rules on this side.
func (m *maintained) lapseFor(program *engine.Program, mutating bool) error {
	if m.lapse != nil && program.Admission &&
		slices.ContainsFunc(program.Rules, func(rule *engine.Rule) bool { return policycache.RouteOf(rule).Mutating == mutating }) {
		return m.lapse
	}
	return nil
}
