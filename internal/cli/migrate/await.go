package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/cli/output"
)

const (
	// pollInterval is short, because requests are refused for as long as the webhooks
	// of a Kyverno that was killed go unnoticed.
	pollInterval = 200 * time.Millisecond
	// reportInterval is how often a wait may say what it is for.
	reportInterval = 3 * time.Second
)

// errOvertaken means that the phase is not one that this command left it in.
var errOvertaken = errors.New("another sluice migrate seems to be running")

// condition returns nil if it holds, and otherwise says what is missing.
type condition func(context.Context) error

// await polls until a condition holds. Errors that a retry cannot mend end it at once.
func (m *mover) await(ctx context.Context, holds condition) error {
	var missing error
	reported, reportedAt := "", time.Now()
	err := wait.PollUntilContextTimeout(ctx, pollInterval, m.Timeout, true, func(ctx context.Context) (bool, error) {
		err := holds(ctx)
		if err == nil || errors.Is(err, errOvertaken) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			return true, err
		}
		if ctx.Err() == nil || missing == nil {
			missing = err
		}
		if missing.Error() != reported && time.Since(reportedAt) > reportInterval {
			reported, reportedAt = missing.Error(), time.Now()
			fmt.Fprintf(m.Progress, "      waiting: %s\n", output.Printable(reported))
		}
		return false, nil
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("gave up after %s: %w", m.Timeout, missing)
	}
	return err
}

// steady returns a condition that holds once another has held for a time without a break.
func steady(duration time.Duration, holds condition) condition {
	var since time.Time
	return func(ctx context.Context) error {
		if err := holds(ctx); err != nil {
			since = time.Time{}
			return err
		}
		if since.IsZero() {
			since = time.Now()
		}
		if time.Since(since) < duration {
			return fmt.Errorf("making sure that nothing changes for %s", duration)
		}
		return nil
	}
}
