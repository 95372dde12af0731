package pathsecret

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"k8s.io/client-go/transport"
)

// mask is as long as a secret, so that a reply in Protobuf stays valid.
var mask = []byte(marker + strings.Repeat("*", randomLength))

// Redact wraps a transport to the API server, and masks the secrets in its error
// replies. Sluice's own writes are reviewed too, and their errors end up in logs,
// Events and status. It calls callFailed for a reply that tells of a failed call.
func Redact(callFailed func()) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper { return redactor{next, callFailed} }
}

type redactor struct {
	next       http.RoundTripper
	callFailed func()
}

func (r redactor) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	// A client error that quotes a path is the refusal of a webhook configuration.
	if response.StatusCode >= http.StatusInternalServerError && pattern.Match(body) {
		r.callFailed()
	}
	response.Body = io.NopCloser(bytes.NewReader(pattern.ReplaceAllLiteral(body, mask)))
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections.
func (r redactor) WrappedRoundTripper() http.RoundTripper { return r.next }
