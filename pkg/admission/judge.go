package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/internal/policy/kinds"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

// policiesFor returns what a request is judged by, or nil if it is exempt.
func (h *handler) policiesFor(ctx context.Context, path string, request *engine.Request) (*engine.Set, error) {
	exempt, err := h.Filter.Exempts(ctx, request)
	if exempt || err != nil {
		return nil, err
	}
	set, err := h.Policies.Route(ctx, path)
	if err != nil {
		return nil, httpErrorf(http.StatusServiceUnavailable, "%v", err)
	}
	return set, nil
}

func (h *handler) mutate(ctx context.Context, path string, request *engine.Request) (verdict, error) {
	// A DELETE has no object to patch.
	if request.Attributes().Operation == admissionv1.Delete {
		return verdict{}, nil
	}
	set, err := h.policiesFor(ctx, path, request)
	if set == nil {
		return verdict{}, err
	}
	if h.Arbiter != nil {
		return h.mutateOnce(ctx, set, request)
	}
	response, err := h.Engine.Mutate(ctx, set, request)
	if err != nil {
		return verdict{}, err
	}
	return h.observe(ctx, request, response), nil
}

func (h *handler) validate(ctx context.Context, path string, request *engine.Request) (verdict, error) {
	set, err := h.policiesFor(ctx, path, request)
	if set == nil {
		return verdict{}, err
	}
	response, err := h.Engine.Validate(ctx, set, request)
	if err != nil {
		return verdict{}, err
	}
	defer response.Release()
	if response.Denied() {
		return h.observe(ctx, request, response), nil
	}
	if h.TTL != nil {
		response.Warnings = append(response.Warnings, h.TTL.Misplaced(request)...)
	}

	// A dry run evaluates the background rules too, so that it gets the verdict that the real request would.
	work, results, err := h.Engine.Triggered(ctx, set, request)
	if err != nil {
		return verdict{}, err
	}
	addResults(&response, results)
	if len(work) == 0 || response.Denied() || request.Attributes().DryRun {
		return h.observe(ctx, request, response), nil
	}

	warnings, err := h.Dispatcher.Dispatch(ctx, request, work)
	response.Warnings = append(response.Warnings, warnings...)
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Refused a request whose background work is not stored")
		response.Denial = err.Error()
	}
	verdict := h.observe(ctx, request, response)
	verdict.retryable = err != nil
	verdict.dispatched = true
	return verdict, nil
}

// addResults lets the results of background rules deny or warn.
func addResults(response *engine.Response, results []engine.Result) {
	var denials []string
	for i := range results {
		r := &results[i]
		if !r.Blocks && !r.Warns {
			continue
		}
		text := fmt.Sprintf("policy %s.%s: %s", r.Rule.Program.Key.Name, r.Rule.Name, r.Verbatim())
		if r.Blocks {
			denials = append(denials, text)
		} else {
			response.Warnings = append(response.Warnings, text)
		}
	}
	response.Denial = strings.Join(denials, "; ")
	response.Results = append(response.Results, results...)
}

// observe passes a final response to the observers, and returns it as a verdict.
func (h *handler) observe(ctx context.Context, request *engine.Request, response engine.Response) verdict {
	for _, observer := range h.Observers {
		observer.Observe(ctx, request, response)
	}
	if response.Denied() {
		return verdict{denial: response.Denial}
	}
	return verdict{warnings: response.Warnings, patch: response.Patch}
}

// hint passes a change on, and always allows it. No filter applies, because a
// synchronized object is repaired whoever changed it.
func (h *handler) hint(_ context.Context, _ string, request *engine.Request) (verdict, error) {
	if h.Hints != nil && !request.Attributes().DryRun {
		h.Hints.Hint(request)
	}
	return verdict{}, nil
}

// mark puts the path into the object's metadata.selfLink, which is never stored. While
// the mutating configuration has two names, that keeps the second from being called.
func mark(_ context.Context, path string, _ *engine.Request) (verdict, error) {
	patch, err := json.Marshal([]map[string]string{{"op": "add", "path": "/metadata/selfLink", "value": path}})
	return verdict{patch: patch}, err
}

// reviewPolicy checks a submitted policy or exception. No filter applies, because
// it takes effect whoever wrote it and in whichever namespace.
func (h *handler) reviewPolicy(ctx context.Context, _ string, request *engine.Request) (verdict, error) {
	if attributes := request.Attributes(); attributes.Operation == admissionv1.Delete || attributes.Subresource != "" {
		return verdict{}, nil
	}
	if request.Attributes().Kind.Kind == kyvernov2.PolicyExceptionKind {
		return h.reviewException(ctx, request), nil
	}
	policy, old := request.Object(), request.OldObject()
	warnings, err := h.Engine.CheckSubmission(ctx, policy, old)
	if err == nil {
		err = h.Engine.CheckAuthor(ctx, request.Requester(), policy, old)
	}
	result := verdict{warnings: warnings}
	if err != nil {
		result.denial = err.Error()
	}
	if invalid, ok := errors.AsType[*engine.InvalidError](err); ok && kinds.Of(policy.GetKind()).WarnsOfFaults {
		for _, fault := range invalid.Errors {
			if text := fault.Error(); !strings.Contains(text, "\n") { // A warning is one line.
				result.warnings = append(result.warnings, text)
			}
		}
	}
	return result, nil
}
