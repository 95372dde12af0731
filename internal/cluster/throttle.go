package cluster

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"time"

	"sluice.dev/sluice/internal/notify"
)

// maxThrottled is how often client-go repeats a request that got a 429.
const maxThrottled = 10

// retryAfterTransport repeats a request after a 429, when the API server says to,
// as client-go does for the requests that it makes. If the wait is longer than
// maxWait, or the request's deadline would pass first, the caller gets the 429.
type retryAfterTransport struct {
	next    http.RoundTripper
	maxWait time.Duration
}

func (t retryAfterTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for retries := 0; ; retries++ {
		response, err := cmp.Or(t.next, http.DefaultTransport).RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests || retries == maxThrottled {
			return response, err
		}
		seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		wait := time.Duration(seconds) * time.Second
		if deadline, ok := ctx.Deadline(); err != nil || wait > t.maxWait || ok && time.Until(deadline) < wait {
			return response, nil
		}
		_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // lets the connection be used again
		_ = response.Body.Close()
		notify.Pause(ctx, wait)
		request = request.Clone(ctx)
		if request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}
