package globalcontext

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/notify"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

// entry is one generation of a GlobalContextEntry. Only the goroutine that loads it
// changes its state.
type entry struct {
	name       string
	uid        types.UID
	generation int64
	stop       context.CancelFunc
	spec       kyvernov2.GlobalContextEntrySpec

	// state is nil until the first load has ended, when tried is closed.
	state   atomic.Pointer[state]
	tried   chan struct{}
	changed chan<- struct{}
}

// state is the result of one load.
type state struct {
	// views holds the data under "", and each projection that worked under its name.
	views map[string]engine.Data
	err   error
}

func newEntry(object *unstructured.Unstructured, changed chan<- struct{}) *entry {
	return &entry{name: object.GetName(), uid: object.GetUID(), generation: object.GetGeneration(), tried: make(chan struct{}), changed: changed}
}

func (e *entry) isFor(object *unstructured.Unstructured) bool {
	return e != nil && e.uid == object.GetUID() && e.generation == object.GetGeneration()
}

// load keeps e current until ctx ends.
func (s *Store) load(ctx context.Context, e *entry, object *unstructured.Unstructured) {
	err := e.decode(object)
	if err == nil {
		err = s.loadWithinBudget(ctx, e)
	}
	// This also releases the requests that wait for a first try.
	if err != nil || e.state.Load() == nil {
		e.fail(errors.Join(err, ctx.Err()))
	}
}

func (e *entry) decode(object *unstructured.Unstructured) error {
	spec, _ := object.Object["spec"].(map[string]any)
	path := field.NewPath("spec")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &e.spec); err != nil {
		return invalid(path, err.Error())
	}
	if (e.spec.APICall == nil) == (e.spec.KubernetesResource == nil) {
		return invalid(path, "exactly one of kubernetesResource and apiCall is required")
	}
	for i, projection := range e.spec.Projections {
		if err := engine.CheckQuery(projection.JMESPath); err != nil {
			return invalid(path.Child("projections").Index(i).Child("jmesPath"), err.Error())
		}
	}
	return nil
}

func invalid(path *field.Path, detail string) error {
	return &engine.InvalidError{Errors: field.ErrorList{field.Invalid(path, field.OmitValueType{}, detail)}}
}

// succeed publishes data of a size, with its projections. A projection that fails does not
// affect the others. If they do not all fit, the budget ends ctx, and nothing is published.
func (e *entry) succeed(ctx context.Context, share *share, data engine.Data, bytes int64) {
	if e.readsSecrets() {
		data = data.Confidential()
	}
	next := &state{views: map[string]engine.Data{"": data}}
	for i, projection := range e.spec.Projections {
		share.grow(bytes)
		if ctx.Err() != nil {
			return
		}
		view, added, err := data.QueryWithSize(projection.JMESPath)
		switch {
		case err == nil:
			next.views[projection.Name] = view
			bytes += int64(added)
		case e.mayHoldSecrets():
			next.err = fmt.Errorf("spec.projections[%d].jmesPath failed; the cause is withheld, since it may quote a secret", i)
		default:
			next.err = fmt.Errorf("spec.projections[%d].jmesPath: %w", i, err)
		}
	}
	// The last projection counts before the entry is in use, so that a new entry evicts no older one.
	share.grow(bytes)
	share.store(bytes)
	if ctx.Err() == nil {
		e.publish(next)
	}
}

func (e *entry) mayHoldSecrets() bool {
	return e.readsSecrets() || e.spec.APICall != nil && e.spec.APICall.Service != nil
}

func (e *entry) readsSecrets() bool {
	if call := e.spec.APICall; call != nil {
		return strings.Contains(call.URLPath, "/secrets")
	}
	return e.spec.KubernetesResource.Resource == "secrets"
}

func (e *entry) hasData() bool {
	current := e.state.Load()
	return current != nil && current.views != nil
}

func (e *entry) fail(err error) { e.publish(&state{err: err}) }

func (e *entry) publish(next *state) {
	before := e.state.Swap(next)
	if before == nil {
		close(e.tried)
	}
	if before == nil || before.err != nil || next.err != nil {
		notify.Send(e.changed)
	}
}

func (e *entry) read(ctx context.Context, projection string) (engine.Data, error) {
	if e.state.Load() == nil && !await(ctx, e.tried) {
		return engine.Data{}, fmt.Errorf("GlobalContextEntry %s is still loading: %w", e.name, ctx.Err())
	}
	current := e.state.Load()
	data, found := current.views[projection]
	switch {
	case found:
		return data, nil
	case current.err != nil:
		return data, fmt.Errorf("GlobalContextEntry %s is not ready; its status says why", e.name)
	default:
		return data, fmt.Errorf("GlobalContextEntry %s has no projection %q", e.name, projection)
	}
}
