package admission

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"time"
	"unsafe"
)

// The API server's default and longest timeouts for a webhook.
const (
	defaultTimeout = 10 * time.Second
	maxTimeout     = 30 * time.Second
)

// requestTimeout returns how long the API server will wait, rounded up to a second.
func requestTimeout(r *http.Request) (time.Duration, error) {
	text := r.URL.Query().Get("timeout")
	if text == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, httpErrorf(http.StatusBadRequest, "timeout must be a positive duration such as 10s, not %.64q", text)
	}
	return min(timeout, maxTimeout), nil
}

// bodySize checks the headers, and returns the most that reading the body can take.
func bodySize(r *http.Request, limit int64) (int64, error) {
	if contentType := r.Header.Get("Content-Type"); contentType != jsonType {
		if mediaType, _, _ := mime.ParseMediaType(contentType); mediaType != jsonType {
			return 0, httpErrorf(http.StatusUnsupportedMediaType, "Content-Type must be %s, not %.64q", jsonType, contentType)
		}
	}
	switch {
	case r.ContentLength > limit:
		return 0, tooLarge(limit)
	case r.ContentLength < 0:
		return limit, nil
	default:
		return r.ContentLength, nil
	}
}

func tooLarge(limit int64) error {
	return httpErrorf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", limit)
}

// readBody allocates once if the length is declared, as the API server's is.
// The body is not reused, because any string of the request may outlive it.
func readBody(r *http.Request, limit int64) (string, error) {
	var body []byte
	var err error
	if r.ContentLength >= 0 {
		body = make([]byte, r.ContentLength)
		var n int
		n, err = io.ReadFull(r.Body, body)
		body = body[:n]
	} else {
		body, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return "", httpErrorf(http.StatusRequestTimeout, "the body is too slow: %d bytes arrived within the read timeout", len(body))
	case err != nil && r.ContentLength >= 0:
		return "", httpErrorf(http.StatusBadRequest, "the body ended after %d of %d bytes: %v", len(body), r.ContentLength, err)
	case err != nil:
		return "", httpErrorf(http.StatusBadRequest, "the body ended after %d bytes: %v", len(body), err)
	case int64(len(body)) > limit:
		return "", tooLarge(limit)
	}
	// Nothing else refers to body, so it is as immutable as a string.
	return unsafe.String(unsafe.SliceData(body), len(body)), nil
}
