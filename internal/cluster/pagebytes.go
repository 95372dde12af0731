package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PageBytes bounds the text of one page. It holds a page of ordinary Pods, but
// only a few of the largest ConfigMaps or Secrets.
const PageBytes = 8 << 20

// shrinkFactor divides the number of objects after a page that was too large. It takes
// a list from LargePageSize to a few objects in two steps.
const shrinkFactor = 8

var errPageTooLarge = errors.New("the page is too large")

// listFunc reads one page of a list.
type listFunc[List any] func(context.Context, metav1.ListOptions) (List, error)

// withinBytes returns a list function whose pages have at most maxBytes, or else one
// object. The client behind list must have the transport of [LimitPages].
//
// The API server limits a page only by its number of objects. A page that turns out
// too large is therefore dropped and asked for again with fewer, and the number grows
// back as the objects get smaller.
func withinBytes[List any](list listFunc[List], maxBytes int64) listFunc[List] {
	// fitting is how many objects are expected to fit in the next page.
	var fitting atomic.Int64
	fitting.Store(math.MaxInt64)
	return func(ctx context.Context, options metav1.ListOptions) (List, error) {
		options.Limit = min(options.Limit, fitting.Load())
		for {
			size := &byteLimit{max: maxBytes}
			if options.Limit <= 1 {
				// A page of one object cannot be made smaller. The transport adds 1 to this limit.
				size.max = math.MaxInt64 - 1
			}
			page, err := list(context.WithValue(ctx, byteLimitKey{}, size), options)
			if errors.Is(err, errPageTooLarge) && options.Limit > 1 {
				options.Limit = max(options.Limit/shrinkFactor, 1)
				continue
			}
			if err == nil && options.Limit > 0 {
				fitting.Store(nextLimit(options.Limit, size.read, maxBytes))
			}
			return page, err
		}
	}
}

// nextLimit doubles a limit if twice the last page would leave room to spare.
func nextLimit(limit, read, maxBytes int64) int64 {
	if read <= maxBytes/4 {
		return 2 * limit
	}
	return limit
}

// byteLimit travels in the context of a list. It tells the transport the most bytes
// that the page may have, and brings back how many it had.
type byteLimit struct{ max, read int64 }

type byteLimitKey struct{}

// LimitPages is the transport wrapper that lets [Pages] and [ListWatch] keep to PageBytes.
// It reads a page before it hands it on, so that nobody decodes one that is too large.
func LimitPages(next http.RoundTripper) http.RoundTripper { return pageLimiter{next} }

type pageLimiter struct{ next http.RoundTripper }

func (l pageLimiter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	size, limited := request.Context().Value(byteLimitKey{}).(*byteLimit)
	// A list function may make other requests too, such as those of discovery.
	if err != nil || !limited || !request.URL.Query().Has("limit") {
		return response, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, size.max+1))
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	size.read = int64(len(body))
	if size.read > size.max {
		return nil, errPageTooLarge
	}
	// A MultiReader lets go of what it has read, so a caller that works on the page does not hold it twice.
	response.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body)))
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections.
func (l pageLimiter) WrappedRoundTripper() http.RoundTripper { return l.next }
