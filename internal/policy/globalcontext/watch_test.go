package globalcontext

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// These are events of a watch that stands in for a list.
const (
	endOfList = `{"type":"BOOKMARK","object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"resourceVersion":"9","annotations":{"k8s.io/initial-events-end":"true"}}}}`
	expired   = `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`
)

// added returns the events of some ConfigMaps of 100 kB.
func added(prefix string, count int) (events string) {
	const event = `{"type":"ADDED","object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"%s%d","resourceVersion":"5"},"data":{"a":%q}}}`
	for i := range count {
		events += fmt.Sprintf(event, prefix, i, strings.Repeat("a", 100_000))
	}
	return events
}

func TestAWatchedEntryKeepsToTheBudget(t *testing.T) {
	for name, test := range map[string]struct {
		// watches holds the events of each watch. The last one stays open.
		watches []string
		want    string
	}{
		"too long a list":         {[]string{added("new", 11)}, "do not fit in the 1 MiB"},
		"growth after the list":   {[]string{added("old", 6) + endOfList + added("new", 6)}, "do not fit in the 1 MiB"},
		"a list that broke off":   {[]string{added("old", 6) + expired, added("new", 6) + endOfList}, "new5"},
		"a list of other objects": {[]string{added("old", 6) + endOfList + expired, added("new", 6) + endOfList}, "new5"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var started atomic.Int32
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				index := min(int(started.Add(1)), len(test.watches)) - 1
				w.Header().Set("Content-Type", "application/json")
				_, _ = fmt.Fprintln(w, test.watches[index])
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}))
			defer api.Close()
			client, err := cluster.New(&rest.Config{Host: api.URL}, cluster.Options{})
			if err != nil {
				t.Fatal(err)
			}
			e := &entry{tried: make(chan struct{}), changed: make(chan struct{}, 1)}
			e.spec.KubernetesResource = &kyvernov2.KubernetesResource{Version: "v1", Resource: "configmaps"}
			ctx, stop := context.WithCancel(t.Context())
			var group sync.WaitGroup
			defer group.Wait()
			defer stop()
			group.Go(func() { _ = New(client, Options{MaxBytes: 1 << 20}).loadWithinBudget(ctx, e) })

			var got string
			// The wait is shorter than that of an evicted entry, so that a second try cannot hide an eviction.
			err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, evictedWaits.Initial, true, func(context.Context) (bool, error) {
				if current := e.state.Load(); current != nil {
					names, _ := current.views[""].Query("[].metadata.name")
					got = fmt.Sprint(names.Any(), current.err)
				}
				return strings.Contains(got, test.want), nil
			})
			if err != nil {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
