// Package heap tunes Go's garbage collector for a server that has a small heap and
// makes much garbage.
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

// largeHeap is the size from which a heap no longer doubles between collections. Such a
// heap is mostly the leader's knowledge of generated objects, which hardly changes.
const largeHeap = 24 << 20

// KeepHeadroom makes collections rarer under load, until ctx ends. While the process
// allocates more than bytes each second, it lets that much garbage build up between
// two collections.
//
// By default Go collects whenever the heap has doubled. With only a few MiB in use,
// that is a sixth of a review's cost. An idle server, and one whose heap is larger than
// the headroom, are collected as usual, and a large heap sooner. A memory limit still
// holds, and KeepHeadroom does nothing if GOGC is set.
func KeepHeadroom(ctx context.Context, bytes uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(100)
	// GOGC is a percentage of the sum of these three.
	roots := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	collected := make(chan struct{}, 1)
	for current := 100; ; {
		metrics.Read(allocated)
		before := allocated[0].Value.Uint64()
		since := time.Now()
		// The cleanup of an unreachable object runs after the next collection.
		runtime.AddCleanup(new([64]byte), func(c chan struct{}) { c <- struct{}{} }, collected)
		select {
		case <-ctx.Done():
			return
		case <-collected:
		}
		metrics.Read(roots)
		inUse := roots[0].Value.Uint64() + roots[1].Value.Uint64() + roots[2].Value.Uint64()
		wanted := min(percent(largeHeap, inUse), 100)
		metrics.Read(allocated)
		perSecond := float64(allocated[0].Value.Uint64()-before) / time.Since(since).Seconds()
		if perSecond > float64(bytes) {
			wanted = max(wanted, percent(bytes, inUse))
		}
		if wanted != current {
			debug.SetGCPercent(wanted)
			current = wanted
		}
	}
}

// percent returns the GOGC that gives a heap the headroom, from 40 to 400. It goes in
// steps of ten, because each change stops the world. The upper bound limits the
// overshoot of a heap that has grown since the last collection.
func percent(headroom, inUse uint64) int {
	return int(min(max(10*headroom/max(inUse, 1), 4), 40) * 10)
}
