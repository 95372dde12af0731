package suite

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"sluice.dev/sluice/internal/policy/manifest"
)

// read returns the documents of a file, a directory or a URL that the test names.
// Those that could be read come with the error.
func (r *run) read(path string) ([]manifest.Document, error) {
	path = r.test.resolve(path)
	if isURL(path) {
		return r.fetch(path)
	}
	documents, warnings, err := manifest.Read([]string{path}, http.NoBody)
	r.note(warnings...)
	return documents, err
}

// fetcher returns a function that downloads documents for as long as ctx lasts.
func fetcher(ctx context.Context, client *http.Client) func(url string) ([]manifest.Document, error) {
	return func(url string) ([]manifest.Document, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Body.Close() }()
		name := request.URL.Redacted()
		if response.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("%s: %s", name, response.Status)
		}
		data, err := io.ReadAll(io.LimitReader(response.Body, manifest.MaxSize+1))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return manifest.Parse(name, data)
	}
}
