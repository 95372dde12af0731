package fetch

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"sluice.dev/sluice/pkg/engine/model"
)

// ErrNotAllowed is wrapped by a transport's error for a request that it will not send.
// That is no outage, so the error does not wrap engine.ErrUnreachable.
var ErrNotAllowed = errors.New("not allowed")

// Unreachable marks the error of a connection with engine.ErrUnreachable, unless it
// wraps [ErrNotAllowed].
func Unreachable(err error) error {
	if errors.Is(err, ErrNotAllowed) || errors.Is(err, model.ErrUnreachable) {
		return err
	}
	return fmt.Errorf("%w: %w", model.ErrUnreachable, err)
}

// markingTransport marks failures of connection where they happen. Further up, they
// cannot be told from the library's complaints about an answer.
type markingTransport struct{ next http.RoundTripper }

func (t markingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if errors.As(err, new(tls.RecordHeaderError)) {
		// The server has answered, though not in TLS.
		return nil, err
	}
	if err != nil {
		return nil, Unreachable(err)
	}
	return response, nil
}

// statusError is an answer other than 200. It holds nothing of the body, because a
// requester chooses the host, and reads the error.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the registry answered %d %s", int(e), http.StatusText(int(e)))
}

func (e statusError) Unwrap() error {
	switch {
	case e == http.StatusNotFound:
		return ErrNotFound
	case e == http.StatusRequestTimeout, e == http.StatusTooManyRequests, e >= http.StatusInternalServerError:
		return model.ErrUnreachable
	}
	return nil
}

func hasStatus(err error, codes ...int) bool {
	var status statusError
	return errors.As(err, &status) && slices.Contains(codes, int(status))
}

func isRefusal(err error) bool {
	return hasStatus(err, http.StatusUnauthorized, http.StatusForbidden)
}

// withoutContent strips an error of the body that it quotes, or of its URL, which
// after a redirect may hold a token.
func withoutContent(err error) error {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return statusError(answer.StatusCode)
	}
	if failed, ok := err.(*url.Error); ok { //nolint:errorlint // A joined error keeps all its causes.
		return failed.Err
	}
	return err
}
