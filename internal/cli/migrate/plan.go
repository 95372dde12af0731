// Package migrate moves a cluster from Kyverno to Sluice, and back. It is the command's
// side of the protocol that package handover describes.
//
// A plan is made from the state of the cluster alone, and each step skips the writes
// that are done. So a move can be interrupted anywhere, and is finished by a new plan.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
)

// Options configure a move.
type Options struct {
	// Namespace is the one that Sluice is installed in.
	Namespace string
	// BackupDir is the directory in which each backup gets a directory of its own.
	BackupDir string
	// Timeout bounds each wait.
	Timeout time.Duration
	// Progress takes a line for each step, and for each thing that one waits for.
	Progress io.Writer
}

// Plan is what is left to do of a move.
type Plan struct {
	// Blockers say why the plan must not be run, and what to do about it.
	Blockers []string
	// Outcome tells the user how things stand once the steps are done. A step may add to it.
	Outcome string
	// Leftover says why a move that is complete still needs the user's attention, if
	// it does. A step may set it, and Outcome then has the details.
	Leftover error

	steps    []step
	progress io.Writer
}

type step struct {
	title string
	run   func(context.Context) error
}

func (p *Plan) add(title string, run func(context.Context) error) {
	p.steps = append(p.steps, step{title: title, run: run})
}

// Empty reports whether nothing is left to do.
func (p *Plan) Empty() bool { return len(p.steps) == 0 }

// String lists the steps.
func (p *Plan) String() string {
	var text strings.Builder
	for i, step := range p.steps {
		fmt.Fprintf(&text, "%3d. %s\n", i+1, output.Printable(step.title))
	}
	return text.String()
}

// Run carries the steps out, and stops at the first that fails.
func (p *Plan) Run(ctx context.Context) error {
	for i, step := range p.steps {
		fmt.Fprintf(p.progress, "[%d/%d] %s\n", i+1, len(p.steps), output.Printable(step.title))
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

// mover holds what the steps of a plan share.
type mover struct {
	Options
	client *cluster.Client
	store  *handover.Store
	// state and kyverno are as they were when the plan was made.
	state   handover.State
	kyverno *handover.Installation
}

func newMover(ctx context.Context, client *cluster.Client, options Options) (*mover, error) {
	m := &mover{Options: options, client: client, store: handover.NewStore(client.Typed(), options.Namespace)}
	var err error
	m.state, err = m.store.Get(ctx)
	if errors.Is(err, handover.ErrNoState) {
		return nil, fmt.Errorf("no Sluice has started in the namespace %s; install it without --shadow and wait until it is ready, or give --sluice-namespace", options.Namespace)
	}
	if err != nil {
		return nil, err
	}
	m.kyverno, err = handover.Find(ctx, client.Typed())
	return m, err
}

// in reports whether the plan starts from one of the phases.
func (m *mover) in(phases ...handover.Phase) bool {
	return slices.Contains(phases, m.state.Phase)
}
