package status

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/server/shadow/compare"
)

// Handover is where a cluster stands between Kyverno and Sluice.
type Handover struct {
	Phase handover.Phase `json:"phase"`
	// Waiting is what keeps the leader from finishing the phase.
	Waiting string `json:"waiting,omitempty"`
	// Unenforced says that Sluice stands by, and Kyverno judges no requests.
	Unenforced bool `json:"unenforced,omitempty"`
	// Comparison is set while Sluice stands by, once a replica has stored one.
	Comparison *compare.Record `json:"comparison,omitempty"`
	// Leftovers describe what nothing enforces or maintains after a move.
	Leftovers []string `json:"leftovers,omitempty"`
	// Unchecked names where the user may not look for leftovers.
	Unchecked []string `json:"unchecked,omitempty"`
}

// ReadHandover adds the Handover, unless there is none or the user may not know it.
// It is apart from Read because it looks through the whole cluster after a move.
func (o *Overview) ReadHandover(ctx context.Context, client *cluster.Client) {
	state, err := handover.NewStore(client.Typed(), o.Namespace).Get(ctx)
	if errors.Is(err, handover.ErrNoState) || apierrors.IsForbidden(err) {
		return
	}
	if err == nil {
		o.Handover = &Handover{Phase: state.Phase, Waiting: state.Waiting}
		err = o.Handover.read(ctx, client, o.Namespace, &state)
	}
	if err != nil {
		o.Errors = append(o.Errors, err.Error())
	}
}

func (h *Handover) read(ctx context.Context, client *cluster.Client, namespace string, state *handover.State) error {
	switch state.Phase {
	case handover.StandingBy:
		// The leader looks only now and then, but the user may not be allowed to.
		h.Unenforced = state.Unenforced
		if kyverno, err := handover.Find(ctx, client.Typed()); err == nil {
			h.Unenforced = !kyverno.Judges()
		} else if !apierrors.IsForbidden(err) {
			return err
		}
		stored, err := compare.Read(ctx, client.Typed().CoreV1().ConfigMaps(namespace))
		if stored != nil && !stored.Record.Since.Before(state.Since) {
			h.Comparison = &stored.Record
		}
		return err
	case handover.Active:
		return h.findLeftovers(ctx, client, namespace, state)
	default:
		return nil
	}
}

func (o *Overview) standsBy() bool {
	return o.Handover != nil && o.Handover.Phase == handover.StandingBy
}

// Enforced reports whether every policy is Ready, and nothing of Kyverno's is left
// over. While Sluice stands by, it reports whether Kyverno judges requests.
func (o *Overview) Enforced() bool {
	if o.standsBy() {
		return !o.Handover.Unenforced
	}
	unready := slices.ContainsFunc(o.Policies, func(p Policy) bool { return p.Ready != metav1.ConditionTrue })
	return !unready && (o.Handover == nil || len(o.Handover.Leftovers) == 0)
}

// writeHandover says what is unfinished about a move, if anything is.
func (s printer) writeHandover() {
	h := s.Handover
	if h == nil {
		return
	}
	if h.Phase != handover.Active {
		fmt.Fprintf(s.out, "\n%s the phase is %s. Run sluice migrate, or sluice migrate --back, to finish it.\n", s.colour.Yellow("A move is under way:"), h.Phase)
		if h.Waiting != "" {
			s.writeList("The leader is waiting:", []string{h.Waiting})
		}
	}
	s.writeList(s.colour.Red("Left by Kyverno, and enforced or maintained by nothing:"), h.Leftovers)
	s.writeList("Not searched for what Kyverno left:", h.Unchecked)
}

// writeList writes nothing for an empty list.
func (s printer) writeList(title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(s.out, "\n%s\n", title)
	}
	for _, line := range lines {
		fmt.Fprintf(s.out, "  %s\n", output.Printable(line))
	}
}
