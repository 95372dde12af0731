package standby

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/cluster/handover"
)

// dialTimeout is how long a Kyverno that runs outside the cluster gets to accept a connection.
const dialTimeout = time.Second

// removeAbandoned deletes the webhook configurations of one of Kyverno's controllers, if
// that has been scaled to 0 and is gone. They fail closed, and the command that would
// delete them may have been killed. One that still runs would only put them back.
func (p *phaseRun) removeAbandoned(ctx context.Context, kyverno *handover.Installation, role handover.Role) error {
	left := kyverno.Only(role)
	scaledUp := slices.ContainsFunc(left.Controllers, func(c handover.Controller) bool { return c.Replicas > 0 })
	if len(left.Controllers) == 0 || scaledUp || !left.HasWebhooks() {
		return nil
	}
	for _, c := range left.Controllers {
		if pod, err := c.RunningPod(ctx, p.Follower.client); pod != "" || err != nil {
			return err
		}
	}
	names := slices.Concat(left.Mutating, left.Validating)
	if slices.ContainsFunc(names, func(name string) bool { return mayListen(ctx, left.URLs[name]) }) {
		return nil
	}
	if err := left.DeleteWebhooks(ctx, p.Follower.client); err != nil {
		return fmt.Errorf("remove what Kyverno's %s controller left behind: %w", role, err)
	}
	logr.FromContextOrDiscard(ctx).Info("Deleted the webhook configurations that Kyverno left behind", "names", names)
	return nil
}

// mayListen reports whether a process may be behind a webhook's URL, which is empty for a Service.
func mayListen(ctx context.Context, address string) bool {
	parsed, err := url.Parse(address)
	if address == "" || err != nil {
		return false
	}
	host := parsed.Host
	if parsed.Port() == "" {
		host = net.JoinHostPort(parsed.Hostname(), "443")
	}
	connection, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", host)
	if err != nil {
		// A firewall may let the API server through, and drop Sluice's packets.
		failure, ok := errors.AsType[net.Error](err)
		return ok && failure.Timeout()
	}
	_ = connection.Close() // nothing was sent
	return true
}
