package admission

import (
	"net/http"
	"runtime"
	"sync/atomic"
)

// load counts the reviews in progress, and the memory that they hold.
type load struct {
	maxReviews, maxBytes int64
	reviews, bytes       atomic.Int64
}

// reservation is one review's part of the load.
type reservation struct {
	load  *load
	bytes int64
}

// reserve counts a review, unless that would pass the limit. The caller must release the reservation.
func (l *load) reserve() (reservation, error) {
	if l.reviews.Add(1) > l.maxReviews {
		l.reviews.Add(-1)
		return reservation{}, httpErrorf(http.StatusTooManyRequests, "overloaded: the limit of %d reviews in progress is reached", l.maxReviews)
	}
	return reservation{load: l}, nil
}

// resize sets the reservation's bytes, unless that would pass the limit. No review
// counts for more than three quarters of the limit. The largest reviews are therefore
// judged one at a time, and ordinary ones still fit beside them.
func (s *reservation) resize(bytes int64) error {
	l := s.load
	largest := l.maxBytes - l.maxBytes/4
	more := min(bytes, largest) - s.bytes
	if l.bytes.Add(more) > l.maxBytes && more > 0 {
		l.bytes.Add(-more)
		return httpErrorf(http.StatusTooManyRequests, "overloaded: the limit of %d bytes of reviews in progress is reached", l.maxBytes)
	}
	s.bytes += more
	if bytes > largest {
		// The collector starts only after an allocation, which here is so large
		// that it could take the process past its limit on top of old garbage.
		runtime.GC()
	}
	return nil
}

func (s *reservation) release() {
	s.load.reviews.Add(-1)
	s.load.bytes.Add(-s.bytes)
}
