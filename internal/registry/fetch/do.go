package fetch

import (
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Do sends a request to a server that is not a registry, such as a transparency log, and
// returns a body of at most limit bytes. Its errors are marked like those of a [Repository].
func Do(client *http.Client, request *http.Request, limit int64) ([]byte, error) {
	body, err := do(client, request, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Redacted(), err)
	}
	return body, nil
}

func do(client *http.Client, request *http.Request, limit int64) ([]byte, error) {
	if scheme := request.URL.Scheme; (scheme != "https" && scheme != "http") || request.URL.Host == "" {
		return nil, errors.New("not an HTTP or HTTPS address")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, Unreachable(withoutContent(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, serverStatusError{statusError(response.StatusCode)}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return nil, Unreachable(err)
	}
	if int64(len(body)) > limit {
		return nil, fmt.Errorf("larger than the limit of %d bytes", limit)
	}
	return body, nil
}

// serverStatusError is a statusError that does not speak of a registry.
type serverStatusError struct{ statusError }

func (e serverStatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e.statusError), http.StatusText(int(e.statusError)))
}
