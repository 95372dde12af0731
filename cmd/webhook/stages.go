package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
)

// part is a piece of the server. It runs until its context ends.
type part struct {
	name string
	run  func(context.Context) error
}

// runStages starts every part at once. When ctx ends or a part fails, it stops
// the stages in order, each only after the one before has finished, so that a
// part can rely on those of later stages to the end.
func runStages(ctx context.Context, stages ...[]part) error {
	stopping, fail := context.WithCancel(ctx)
	defer fail()
	groups := make([]errgroup.Group, len(stages))
	stops := make([]context.CancelFunc, len(stages))
	for i, stage := range slices.Backward(stages) {
		stageCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
		stops[i] = stop
		for _, p := range stage {
			groups[i].Go(func() error {
				err := p.run(logr.NewContext(stageCtx, logr.FromContextOrDiscard(ctx).WithName(p.name)))
				if err == nil || stageCtx.Err() != nil && errors.Is(err, context.Canceled) {
					return nil
				}
				fail()
				return fmt.Errorf("%s: %w", p.name, err)
			})
		}
	}
	<-stopping.Done()
	var errs []error
	for i := range stages {
		stops[i]()
		errs = append(errs, groups[i].Wait())
	}
	return errors.Join(errs...)
}
