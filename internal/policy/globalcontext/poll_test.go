package globalcontext

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

type callFunc struct {
	Cluster
	reply func() engine.Reply
}

func (c callFunc) Call(context.Context, engine.Call) (engine.Reply, error) { return c.reply(), nil }

func TestPollKeepsDataThroughItsRetries(t *testing.T) {
	e := &entry{name: "e", tried: make(chan struct{}), spec: kyvernov2.GlobalContextEntrySpec{
		APICall:     &kyvernov2.ExternalAPICall{RefreshInterval: &metav1.Duration{Duration: time.Microsecond}, RetryLimit: 2},
		Projections: []kyvernov2.GlobalContextEntryProjection{{Name: "broken", JMESPath: "abs(@)"}, {Name: "call", JMESPath: "call"}},
	}}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	statuses := []int{500, 200, 500, 500, 500, 200, 0}
	var seen []string
	client := callFunc{reply: func() engine.Reply {
		call := len(seen)
		if call == 0 {
			seen = append(seen, "untried")
		} else if data, err := e.read(ctx, "call"); err != nil {
			seen = append(seen, "unready")
		} else {
			seen = append(seen, fmt.Sprint(data.Any()))
		}
		if statuses[call] == 0 {
			stop()
		}
		return engine.Reply{StatusCode: statuses[call], Body: fmt.Appendf(nil, `{"call": %d}`, call)}
	}}
	if err := poll(ctx, e, newBudget(1<<20).open(nil), client, Options{RetryWait: time.Hour, MaxRetryWait: time.Hour}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"untried", "unready", "1", "1", "1", "unready", "5"}, seen); diff != "" {
		t.Errorf("what was served during each call (-want +got):\n%s", diff)
	}
	if _, err := e.read(ctx, "broken"); err == nil {
		t.Error("a projection that failed was served")
	}
}

func TestStatusIsWrittenOnlyOnChange(t *testing.T) {
	var status kyvernov2.GlobalContextEntryStatus
	down := errors.New("down")
	for i, step := range []struct {
		generation int64
		failure    error
		written    bool
	}{{1, nil, true}, {1, nil, false}, {1, down, true}, {1, down, false}, {2, down, true}, {2, nil, true}} {
		if written := setReady(&status, step.generation, step.failure); written != step.written || status.Ready != (step.failure == nil) {
			t.Errorf("step %d: written is %t, with status %+v", i, written, status)
		}
	}
}
