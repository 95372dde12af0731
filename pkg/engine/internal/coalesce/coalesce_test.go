package coalesce

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestReadersShareOnlyAFetchThatStartsAfterThem(t *testing.T) {
	const ms = time.Millisecond
	type reader struct {
		key              string
		arrives, timeout time.Duration
	}
	errFetch := errors.New("the fetch failed")
	for name, test := range map[string]struct {
		readers []reader
		// takes is how long each fetch takes. The second ends with a call of second, if that is set.
		takes  time.Duration
		second func() error
		// want has the number of the fetch that answers each reader, or 0 for an error.
		want []int32
	}{
		"those who come during a fetch share the next": {
			readers: []reader{{}, {arrives: ms}, {arrives: 2 * ms}, {arrives: 15 * ms}}, takes: 10 * ms, want: []int32{1, 2, 2, 3},
		},
		"other keys share nothing": {
			readers: []reader{{}, {arrives: ms}, {key: "b", arrives: 2 * ms}}, takes: 10 * ms, want: []int32{1, 3, 2},
		},
		"a slow fetch does not hold up the next": {
			readers: []reader{{}, {arrives: ms, timeout: 7 * maxDelay}}, takes: 5 * maxDelay, want: []int32{1, 2},
		},
		"the first reader's deadline is its own": {
			readers: []reader{{}, {arrives: ms, timeout: 14 * ms}, {arrives: 2 * ms}}, takes: 10 * ms, want: []int32{1, 0, 3},
		},
		"and so is another's": {
			readers: []reader{{}, {arrives: ms}, {arrives: 2 * ms, timeout: ms}}, takes: 10 * ms, want: []int32{1, 2, 0},
		},
		"an error is shared": {
			readers: []reader{{}, {arrives: ms}, {arrives: 2 * ms}}, takes: 10 * ms, second: func() error { return errFetch }, want: []int32{1, 0, 0},
		},
		"a panic is not": {
			readers: []reader{{}, {arrives: ms}, {arrives: 2 * ms}}, takes: 10 * ms, second: func() error { panic(errFetch) }, want: []int32{1, 0, 3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var group Group[string, int32]
				var fetches atomic.Int32
				fetch := func(ctx context.Context, number *int32) error {
					*number = fetches.Add(1)
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-time.After(test.takes):
					}
					if *number == 2 && test.second != nil {
						return test.second()
					}
					return nil
				}
				got := make([]int32, len(test.readers))
				var readers sync.WaitGroup
				for i, r := range test.readers {
					readers.Go(func() {
						defer func() { _ = recover() }()
						time.Sleep(r.arrives)
						ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(r.timeout, time.Hour))
						defer cancel()
						number, err := group.Do(ctx, r.key, func(*int32) {}, func(number *int32) error { return fetch(ctx, number) })
						if err == nil {
							got[i] = *number
						}
					})
				}
				readers.Wait()
				if !slices.Equal(got, test.want) || len(group.latest) > 0 {
					t.Errorf("got %v, want %v; %d batches are left", got, test.want, len(group.latest))
				}
			})
		})
	}
}
