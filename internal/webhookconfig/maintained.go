package webhookconfig

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// maintained is a configuration, and whether it does its job as far as this
// leader has seen.
type maintained struct {
	configuration
	// good is the last edition that held what was planned.
	good      edition
	suspended bool
	// lapse is why its webhooks are not in force, if they are not.
	lapse error
}

// note takes in the result of a sync. A failed write leaves the policies that
// were covered as they are, unless somebody else has changed the configuration.
func (m *maintained) note(ctx context.Context, found outcome, err error) {
	if !found.read {
		return
	}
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
		m.good, m.lapse = found.edition, nil
	case found.edition == edition{}:
		m.lapse = fmt.Errorf("the webhook configuration %s is missing: %w", m.name(), err)
	case m.lapse != nil, m.good != edition{} && m.good != found.edition:
		m.lapse = fmt.Errorf("the webhook configuration %s was changed, and cannot be restored: %w", m.name(), err)
	}
}

// lapseFor returns the lapse if a policy has rules on this side.
func (m *maintained) lapseFor(program *engine.Program, mutating bool) error {
	if m.lapse != nil && program.Admission &&
		slices.ContainsFunc(program.Rules, func(rule *engine.Rule) bool { return policycache.RouteOf(rule).Mutating == mutating }) {
		return m.lapse
	}
	return nil
}
