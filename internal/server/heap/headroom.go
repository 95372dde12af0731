// Package heap tunes Go's garbage collector for a server whose heap is small and
// whose garbage is plenty.
package heap

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// DefaultHeadroom is the garbage of about a thousand reviews of a Pod.
const DefaultHeadroom = 20 << 20

// KeepHeadroom lets at least that many bytes of garbage gather between collections
// while more than that is made each second, until ctx ends. By default Go collects
// whenever the heap has doubled, which with a few MiB in use is a sixth of a review's
// cost. A quiet server keeps its small heap, one larger than the headroom is collected
// as usual, a memory limit still holds, and so does GOGC if it is set.
func KeepHeadroom(ctx context.Context, bytes uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(100)
	// The collector's percentage is of these three.
	roots := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	collected := make(chan struct{}, 1)
	for current := 100; ; {
		metrics.Read(allocated)
		before, since := allocated[0].Value.Uint64(), time.Now()
		runtime.AddCleanup(new([64]byte), func(c chan struct{}) { c <- struct{}{} }, collected)
		select {
		case <-ctx.Done():
			return
		case <-collected:
		}
		wanted := 100
		if metrics.Read(allocated); float64(allocated[0].Value.Uint64()-before) > float64(bytes)*time.Since(since).Seconds() {
			metrics.Read(roots)
			wanted = percent(bytes, roots[0].Value.Uint64()+roots[1].Value.Uint64()+roots[2].Value.Uint64())
		}
		if wanted != current {
			debug.SetGCPercent(wanted)
			current = wanted
		}
	}
}

// percent goes in steps of ten, because each change stops the world. Its cap bounds
// the overshoot of a heap that has grown since the last collection.
func percent(headroom, inUse uint64) int {
	return int(min(max(10*headroom/max(inUse, 1), 10), 40) * 10)
}
