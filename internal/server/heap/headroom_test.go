package heap

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func TestHeadroomFollowsTheHeapAndTheLoad(t *testing.T) {
	t.Setenv("GOGC", "")
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { KeepHeadroom(ctx, 32<<20) })

	await := func(want uint64, garbageBytes int) {
		t.Helper()
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		err := wait.PollUntilContextTimeout(ctx, time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			runtime.KeepAlive(make([]byte, garbageBytes))
			runtime.GC()
			metrics.Read(sample)
			return sample[0].Value.Uint64() == want, nil
		})
		if err != nil {
			t.Fatalf("the percentage is %d, want %d", sample[0].Value.Uint64(), want)
		}
	}
	const busy = 4 << 20
	await(400, busy)
	large := make([]byte, 96<<20)
	await(40, busy)
	runtime.KeepAlive(large)
	await(400, busy)
	await(100, 0)
}
