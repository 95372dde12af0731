package globalcontext

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/notify"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

// poll repeats an entry's call until ctx ends. The last reply stays in use
// through retryLimit retries. Tries go on after that, so that an entry with a
// long interval recovers soon.
func poll(ctx context.Context, e *entry, share *share, client Cluster, options Options) error {
	spec := e.spec.APICall
	if spec.RefreshInterval == nil || spec.RefreshInterval.Duration <= 0 {
		return errors.New("spec.apiCall.refreshInterval must be a positive duration")
	}
	call, err := callOf(spec)
	if err != nil {
		return fmt.Errorf("spec.apiCall.data: %w", err)
	}
	waits := backoff.Exponential{Initial: options.RetryWait, Max: options.MaxRetryWait}
	for failures := 0; ctx.Err() == nil; {
		wait := spec.RefreshInterval.Duration
		data, bytes, err := fetch(ctx, share, client, call)
		switch {
		case err == nil:
			e.succeed(ctx, share, data, bytes)
			failures = 0
		case ctx.Err() == nil:
			logr.FromContextOrDiscard(ctx).Error(err, "Failed to refresh a GlobalContextEntry")
			share.forgetArrivals()
			if failures >= spec.RetryLimit || !e.hasData() {
				e.fail(fmt.Errorf("spec.apiCall: %w", err))
				share.empty()
			}
			wait = min(wait, waits.Jittered(failures))
			failures++
		}
		notify.Pause(ctx, wait)
	}
	return nil
}

func callOf(spec *kyvernov2.ExternalAPICall) (call engine.Call, err error) {
	call = engine.Call{Method: spec.Method, Path: spec.URLPath, Headers: map[string]string{}}
	if spec.Method == http.MethodPost {
		body := map[string]any{}
		for _, member := range spec.Data {
			body[member.Key] = member.Value
		}
		call.Headers["Content-Type"] = "application/json"
		call.Body, err = json.Marshal(body)
	}
	if service := spec.Service; service != nil {
		call.URL, call.CABundle = service.URL, service.CABundle
		for _, header := range service.Headers {
			call.Headers[http.CanonicalHeaderKey(header.Key)] = header.Value
		}
	}
	return call, err
}

// fetch returns a reply and its size. It counts the reply as it arrives, and again before it
// is parsed, so that one which does not fit takes no more memory. It quotes nothing of the
// reply, since its error goes into the entry's status.
func fetch(ctx context.Context, share *share, client Cluster, call engine.Call) (_ engine.Data, bytes int64, _ error) {
	var counted int64
	call.Reserve = func(part int) error {
		counted += int64(part)
		share.arrive(int64(part))
		return ctx.Err()
	}
	reply, err := client.Call(ctx, call)
	if err != nil {
		return engine.Data{}, 0, err
	}
	if reply.StatusCode/100 != 2 {
		return engine.Data{}, 0, fmt.Errorf("HTTP %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	bytes = int64(engine.ParsedDataSize(reply.Body))
	share.arrive(bytes - counted)
	if err := ctx.Err(); err != nil {
		return engine.Data{}, 0, err
	}
	data, err := engine.ParseData(reply.Body)
	if err != nil {
		return engine.Data{}, 0, errors.New("the reply is not JSON")
	}
	return data, bytes, nil
}
