package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
)

// Part is a piece of the server. It runs until its context ends.
type Part func(context.Context) error

// Stage holds parts that stop at the same time, by the names that they log under.
type Stage map[string]Part

// Together returns one stage with the parts of several. Their names must differ.
func Together(stages ...Stage) Stage {
	together := Stage{}
	for _, stage := range stages {
		for name, part := range stage {
			if together[name] != nil {
				panic("two parts of a stage are named " + name)
			}
			together[name] = part
		}
	}
	return together
}

// RunStages starts every part at once. When ctx ends or a part fails, it stops
// the stages in order, each only after the one before has finished, so that a
// part can rely on those of later stages to the end.
func RunStages(ctx context.Context, stages ...Stage) error {
	stopping, fail := context.WithCancel(ctx)
	defer fail()
	groups := make([]errgroup.Group, len(stages))
	stops := make([]context.CancelFunc, len(stages))
	for i, stage := range slices.Backward(stages) {
		stageCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
		stops[i] = stop
		for name, run := range stage {
			groups[i].Go(func() error {
				log := logr.FromContextOrDiscard(ctx).WithName(name)
				err := run(logr.NewContext(stageCtx, log))
				stopped := stageCtx.Err() != nil && errors.Is(err, context.Canceled)
				if err == nil || stopped {
					return nil
				}
				fail()
				return fmt.Errorf("%s: %w", name, err)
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
