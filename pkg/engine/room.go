package engine

import (
	"slices"
	"sync"
)

// resultRoom is reusable memory for the results of one validation. With a hundred
// rules, they would otherwise be half of the garbage of a review.
type resultRoom struct{ results []Result }

var resultRooms = sync.Pool{New: func() any { return new(resultRoom) }}

// roomForResults returns an empty slice whose capacity is n zero results.
func (r *run) roomForResults(n int) []Result {
	if r.room != nil || n == 0 {
		return make([]Result, 0, n)
	}
	r.room = resultRooms.Get().(*resultRoom)
	r.room.results = slices.Grow(r.room.results[:0], n)[:n]
	return r.room.results[:0:n]
}

// Release lets a later review reuse the memory of Results, which must not be used
// afterwards. Copies of single results stay valid. Release is optional, and may be
// called for only one copy of a response.
func (r *Response) Release() {
	if room := r.room; room != nil {
		r.Results, r.room = nil, nil
		clear(room.results)
		resultRooms.Put(room)
	}
}
