package scan

import (
	"context"
	"sync/atomic"
	"time"

	"sluice.dev/sluice/internal/notify"
)

const (
	// timeSlice is how long a scan works before it looks for reviews: Go's own time slice.
	timeSlice = 10 * time.Millisecond
	// longestSlice caps the work that a pause makes up for. A longer slice was spent
	// waiting for the API server, which costs reviews nothing.
	longestSlice = 100 * time.Millisecond
)

// pacer holds one goroutine to its share of the time while reviews arrive.
type pacer struct {
	reviews *atomic.Uint64
	share   float64
	// start is when the present slice began, and counted is the number of reviews then.
	start   time.Time
	counted uint64
}

func (s *Scanner) newPacer() *pacer {
	return &pacer{reviews: &s.reviews, share: s.options.Share, start: time.Now(), counted: s.reviews.Load()}
}

// yield pauses after a time slice, if a review has arrived since the last one ended.
func (p *pacer) yield(ctx context.Context) {
	worked := time.Since(p.start)
	if worked < timeSlice {
		return
	}
	if reviews := p.reviews.Load(); reviews != p.counted {
		p.counted = reviews
		notify.Pause(ctx, time.Duration(float64(min(worked, longestSlice))*(1/p.share-1)))
	}
	p.start = time.Now()
}
