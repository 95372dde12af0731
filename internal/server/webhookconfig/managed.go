package webhookconfig

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// managedConfiguration is a webhook configuration, with what this leader knows of its state.
type managedConfiguration struct {
	configuration
	// lastGood is the last revision that held what was planned.
	lastGood revision
	// delivered is the last such revision that a watch has delivered.
	delivered revision
	suspended bool
	// restorations counts the times that it was restored after somebody else had changed it.
	restorations int
	// notInForce is why its webhooks are not in force, or nil if they are.
	notInForce error
	// refused is what is left out of it, until the registrar tries that again.
	refused refusals
}

// recordSync records the result of a sync, and returns its error under the configuration's name.
func (m *managedConfiguration) recordSync(ctx context.Context, found syncResult, err error) error {
	if found.read {
		m.recordState(ctx, found, err)
	}
	if err != nil {
		return fmt.Errorf("webhook configuration %s: %w", m.name(), err)
	}
	return nil
}

// recordState records whether the configuration is in force. A failed write leaves the
// policies that were covered as they are, unless somebody else has changed the configuration.
func (m *managedConfiguration) recordState(ctx context.Context, found syncResult, err error) {
	log := logr.FromContextOrDiscard(ctx).WithValues("name", m.name(), "annotation", BreakGlass)
	if found.suspended && !m.suspended {
		log.Error(nil, "The glass is broken: a webhook configuration stays empty until its annotation is removed")
	} else if m.suspended && !found.suspended {
		log.Info("The glass is mended: a webhook configuration is filled again")
	}
	m.suspended = found.suspended
	switch {
	case found.suspended:
		m.lastGood = revision{}
		m.notInForce = fmt.Errorf("the webhook configuration %s is switched off by its annotation %s", m.name(), BreakGlass)
	case err == nil:
		changed := m.lastGood != revision{} && m.lastGood != found.revisionRead()
		if changed || m.notInForce != nil {
			m.restorations++
		}
		m.lastGood = found.revision
		m.notInForce = nil
	case found.revision == revision{}:
		m.notInForce = fmt.Errorf("the webhook configuration %s is missing: %w", m.name(), err)
	case m.notInForce != nil, m.lastGood != revision{} && m.lastGood != found.revision:
		m.notInForce = fmt.Errorf("the webhook configuration %s was changed, and cannot be restored: %w", m.name(), err)
	}
}

// revisionRead is the revision that a sync found, before it wrote anything.
func (o syncResult) revisionRead() revision {
	if o.wrote {
		return o.replaced
	}
	return o.revision
}

// notInForceFor returns why the configuration is not in force, if a policy has
// rules in it. mutating says which of the two configurations this is.
func (m *managedConfiguration) notInForceFor(program *engine.Program, mutating bool) error {
	if m.notInForce != nil && program.Admission &&
		slices.ContainsFunc(program.Rules, func(rule *engine.Rule) bool { return policycache.HasRoute(rule, mutating) }) {
		return m.notInForce
	}
	return nil
}
