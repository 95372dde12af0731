package server

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFailedPartStopsStagesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := make(chan string, 3)
		slow := func(name string, takes time.Duration) Part {
			return func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(takes)
				stopped <- name
				return ctx.Err()
			}
		}
		broken := func(context.Context) error { return errors.New("no port") }
		err := RunStages(t.Context(), Stage{"a": slow("a", time.Hour)}, Stage{"b": slow("b", time.Minute)}, Stage{"c": slow("c", 0), "broken": broken})
		if order := <-stopped + <-stopped + <-stopped; order != "abc" || err == nil || err.Error() != "broken: no port" {
			t.Errorf("stopped in the order %s, with %v", order, err)
		}
	})
}
