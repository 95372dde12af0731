package scan

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/pkg/engine"
)

var seed = maphash.MakeSeed()

// sighting is all that is kept of an object as it was last judged.
type sighting struct {
	version string
	round   int
	// content is a digest of the fields whose change calls for another visit.
	content uint64
}

// source is how an object came to be visited.
type source bool

const (
	listed  source = false
	watched source = true
)

// visit judges an object and stores its results. If that fails, the object's
// namespace is due for a scan.
func (f *feed) visit(ctx context.Context, object *unstructured.Unstructured, from source) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	t, deps := f.target.Load(), &f.scanner.deps
	if ctx.Err() != nil || object.GetDeletionTimestamp() != nil || !t.covers(object.GetNamespace()) {
		return nil
	}
	last, known := f.seen[object.GetUID()]
	now := sighting{version: object.GetResourceVersion(), round: f.round, content: contentOf(object)}
	if known && last.covers(now, from) {
		return nil
	}
	subject := engine.Ref{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
	}
	results, err := f.judge(ctx, t, object)
	if err == nil {
		deps.Results.Scanned(subject, results)
		f.seen[subject.UID] = now
		err = deps.Reports.Put(ctx, subject, results, t.rules.Has)
	}
	if err != nil {
		f.due.add(subject.Namespace)
		return fmt.Errorf("%s: %w", subject, err)
	}
	return nil
}

// judge returns the results of the target's rules.
func (f *feed) judge(ctx context.Context, t *target, object *unstructured.Unstructured) ([]engine.Result, error) {
	deps := &f.scanner.deps
	if !f.scanner.options.Filtered && deps.Filter.ExemptsObject(f.resource.Kind, object.GetNamespace(), object.GetName()) {
		return nil, nil
	}
	limited, cancel := context.WithTimeout(ctx, f.scanner.options.Timeout)
	defer cancel()
	results, err := stored.Validate(limited, deps.Engine, t.set, object)
	for _, policy := range t.mutating {
		if namespace := policy.Programs()[0].Key.Namespace; err == nil && (namespace == "" || namespace == object.GetNamespace()) {
			var more []engine.Result
			more, err = stored.Unapplied(limited, deps.Engine, policy, object)
			results = append(results, more...)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err() // lookups that were cut short are no findings
	}
	return slices.DeleteFunc(results, func(r engine.Result) bool { return !t.rules.Has(r.Rule) || r.LeftOut() }), err
}

// covers reports whether a visit would add nothing to the last. A list yields
// only to a visit since its round began, which went by policies at least as new.
func (s sighting) covers(next sighting, from source) bool {
	order, err := resourceversion.CompareResourceVersion(s.version, next.version)
	newer := err == nil && order > 0
	if from == watched {
		return newer || s.content == next.content
	}
	return newer && s.round == next.round
}

// contentOf leaves out what controllers write all day: status, the Node of a
// Pod, and metadata other than labels and annotations.
func contentOf(object *unstructured.Unstructured) uint64 {
	content := maps.Clone(object.Object)
	delete(content, "status")
	metadata, _ := content["metadata"].(map[string]any)
	content["metadata"] = []any{metadata["labels"], metadata["annotations"]}
	if spec, _ := content["spec"].(map[string]any); spec["nodeName"] != nil {
		spec = maps.Clone(spec)
		delete(spec, "nodeName")
		content["spec"] = spec
	}
	var hash maphash.Hash
	hash.SetSeed(seed)
	_ = json.NewEncoder(&hash).Encode(content) // it was decoded from JSON
	return hash.Sum64()
}

func (f *feed) beginRound() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.round++
}

func (f *feed) forget(uid types.UID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.seen, uid)
}

// forgetUnseen drops, after a scan of everything, the objects that went unnoticed.
func (f *feed) forgetUnseen() {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.seen, func(_ types.UID, s sighting) bool { return s.round != f.round })
}
