package admission

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
)

func TestTheDeadlineCountsFromTheStartOfTheReview(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := &reviewContext{parent: t.Context(), start: time.Now(), limit: 3 * time.Second}
		defer ctx.end()
		time.Sleep(2 * time.Second)
		child, cancel := context.WithCancel(ctx)
		defer cancel()
		<-child.Done()
		if took, cause := time.Since(ctx.start), context.Cause(child); took != ctx.limit || !errors.Is(cause, timeLimitError(ctx.limit)) {
			t.Errorf("the context ended after %v with %v", took, cause)
		}
	})
}

func TestAContextThatIsFirstUsedAfterItsReviewHasEndedIsCancelled(t *testing.T) {
	var line string
	log := funcr.New(func(_, args string) { line = args }, funcr.Options{})
	ctx := &reviewContext{parent: logr.NewContext(t.Context(), log), uid: "7", start: time.Now(), limit: time.Hour}
	ctx.end()
	logr.FromContextOrDiscard(ctx).Info("Late")
	if !errors.Is(ctx.Err(), context.Canceled) || !strings.Contains(line, `"uid"="7"`) {
		t.Errorf("got the error %v and the line %s", ctx.Err(), line)
	}
}
