package notary

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/notaryproject/notation-core-go/revocation"
	"github.com/notaryproject/notation-core-go/revocation/crl"
	"github.com/notaryproject/notation-core-go/revocation/purpose"

	"sluice.dev/sluice/internal/registry/fetch"
)

// statusUnknown ends the library's error for a certificate that may or may not be revoked.
// That error has no type. If its text changes, an outage is reported as a failure.
const statusUnknown = "revocation status is unknown"

// revocationTransport carries the requests for OCSP answers and revocation lists, and keeps
// the cause of a failure, which the library drops. The library calls only addresses
// from a chain that it has found to be trusted.
type revocationTransport struct {
	client  *http.Client
	failure atomic.Pointer[error]
}

func (t *revocationTransport) validator(chainPurpose purpose.Purpose) (revocation.Validator, error) {
	client := *t.client
	client.Transport = t
	fetcher, err := crl.NewHTTPFetcher(&client)
	if err != nil {
		return nil, err
	}
	return revocation.NewWithOptions(revocation.Options{OCSPHTTPClient: &client, CRLFetcher: fetcher, CertChainPurpose: chainPurpose})
}

func (t *revocationTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.client.Transport.RoundTrip(request)
	switch {
	case err != nil:
		t.failure.Store(new(fetch.Unreachable(err)))
	case response.StatusCode >= http.StatusInternalServerError:
		t.failure.Store(new(fetch.Unreachable(fmt.Errorf("%s answered %d", request.URL.Host, response.StatusCode))))
	}
	return response, err
}

// takeFailure returns the last failure, if there was one, and forgets it.
func (t *revocationTransport) takeFailure() error {
	if failure := t.failure.Swap(nil); failure != nil {
		return *failure
	}
	return nil
}
