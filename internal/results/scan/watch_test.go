package scan

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/results"
	"sluice.dev/sluice/pkg/engine"
)

// visits counts the objects whose results are stored.
type visits struct {
	results.Sink
	count atomic.Int64
}

func (*visits) Scanned(engine.Ref, []engine.Result) {}

func (v *visits) Put(context.Context, engine.Ref, []engine.Result, func(*engine.Rule) bool) error {
	v.count.Add(1)
	return nil
}

func TestChangesGatherUntilTheyFillAPage(t *testing.T) {
	const pageSize = 10
	for name, test := range map[string]struct{ objects, bytes, visitedAtOnce int }{
		"a few small ones": {objects: 3, bytes: 100, visitedAtOnce: 0},
		"many small ones":  {objects: pageSize + 1, bytes: 100, visitedAtOnce: pageSize},
		"a few large ones": {objects: 3, bytes: cluster.PageBytes / 2, visitedAtOnce: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var visited visits
				k := &kindScanner{seen: map[types.UID]objectState{}, scanner: &Scanner{
					deps:    Dependencies{Engine: engine.New(offline.NewCluster(), engine.Options{}), Reports: &visited, Results: &visited},
					options: Options{Filtered: true, Timeout: time.Minute, Delay: time.Second, PageSize: pageSize, Share: 1},
				}}
				k.target.Store(&target{set: engine.NewSet(), namespaces: sets.New(metav1.NamespaceAll)})
				events := watch.NewFake()
				var receiving sync.WaitGroup
				defer receiving.Wait()
				defer events.Stop()
				receiving.Go(func() { _, _ = k.receive(t.Context(), events, "1") })

				for i := range test.objects {
					object := decode(t, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d, uid: u%[1]d}}", i))
					object.Object["data"] = map[string]any{"text": strings.Repeat("a", test.bytes)}
					events.Add(object)
				}
				if synctest.Wait(); int(visited.count.Load()) != test.visitedAtOnce {
					t.Errorf("%d objects were visited at once, want %d", visited.count.Load(), test.visitedAtOnce)
				}
				time.Sleep(k.scanner.options.Delay)
				if synctest.Wait(); int(visited.count.Load()) != test.objects {
					t.Errorf("%d objects were visited after the delay, want %d", visited.count.Load(), test.objects)
				}
			})
		})
	}
}
