package scan

import (
	"context"
	"sync/atomic"
	"time"

	"sluice.dev/sluice/internal/notify"
)

const (
	// stint is how long a scan works before it looks for reviews: Go's own time slice.
	stint = 10 * time.Millisecond
	// longestStint caps what a rest makes up for. Longer ones are spent waiting
	// for the API server, which costs reviews nothing.
	longestStint = 100 * time.Millisecond
)

// pacer holds one goroutine to its share of the time while reviews arrive.
type pacer struct {
	reviews *atomic.Uint64
	share   float64
	// The stint began at start, after counted reviews.
	start   time.Time
	counted uint64
}

func (s *Scanner) newPacer() *pacer {
	return &pacer{reviews: &s.reviews, share: s.options.Share, start: time.Now(), counted: s.reviews.Load()}
}

// yield rests after a stint, if a review has come since the last one ended.
func (p *pacer) yield(ctx context.Context) {
	worked := time.Since(p.start)
	if worked < stint {
		return
	}
	if reviews := p.reviews.Load(); reviews != p.counted {
		p.counted = reviews
		notify.Pause(ctx, time.Duration(float64(min(worked, longestStint))*(1/p.share-1)))
	}
	p.start = time.Now()
}
